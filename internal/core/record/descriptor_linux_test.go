package record_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/internal/core/record"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestDescriptorsAreHighButGrowTheKernelsTableOnce(t *testing.T) {
	for i := range 8 {
		fd, errno := record.CreateAside(filepath.Join(t.TempDir(), fmt.Sprint(i)))
		if errno != 0 {
			t.Fatal(errno)
		}
		t.Cleanup(func() { Check(t, os.NewFile(fd, "").Close()) })
		if fd < 1000 || fd >= 4096 {
			t.Errorf("file %d has the descriptor %d", i, fd)
		}
	}
}
