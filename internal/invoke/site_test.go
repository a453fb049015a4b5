package invoke_test

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

// cl makes some calls through sync.Once, and the program here hands it a method to call through another.
func TestSitesAreNeverInTheStandardLibrary(t *testing.T) {
	Check(t, loader.Open(mock.New(t, mock.Config{}).Path))
	path := filepath.Join(t.TempDir(), "t")
	Check(t, tracer.Start(path))
	c := Got(cl.NewContext(Got(cl.FindDevice(""))))
	Check(t, sync.OnceValue(Got(c.NewQueue(c.Devices()[0])).Finish)())
	Check(t, sync.OnceValue(c.Close)())
	Check(t, tracer.Stop())

	r, seen := Got(tracer.Open(path)), ""
	for e, err := r.Next(); err == nil; e, err = r.Next() {
		if seen += e.Function + " "; e.Site() == nil || !strings.HasPrefix(e.Site().String(), "site_test.go:") {
			t.Errorf("%s is at %v", e.Function, e.Site())
		}
	}
	Check(t, r.Close())
	Contains(t, seen, "clCreateContext", "clFinish", "clReleaseContext")
}
