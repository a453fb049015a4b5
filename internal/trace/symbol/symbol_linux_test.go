package symbol_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/core/record"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
)

// The program prints a return address in line 6, as an offset from the start of its image.
const source = `#include <stdio.h>
extern char __executable_start[];
void show(void) { printf("%ld", (long)((char *)__builtin_return_address(0) - __executable_start)); }
void caller(void) __asm__("_ZN5space6callerEv");
void caller(void) {
	show();
	fflush(stdout);
}
int main(void) { caller(); }
`

func TestPlaceIsAsExactAsTheFileAllows(t *testing.T) {
	path := Write(t, t.TempDir(), "place.c", source)
	for flag, want := range map[string]string{"-g": "space::caller place.c:6", "-g0": "space::caller .:0", "-s": " .:0"} {
		program := Compile(t, "place", path, "-O0", flag)
		var offset uint64
		Got(fmt.Sscan(Must(t, exec.Command(program)).Stdout, &offset))
		info := Got(os.Stat(program))
		stamp := record.Stamp(info.ModTime().UnixNano(), info.Size())

		var files symbol.Files
		p := files.Find(program, stamp, offset)
		if got := fmt.Sprintf("%s %s:%d", p.Function, filepath.Base(p.File), p.Line); got != want || p.Offset == 0 {
			t.Errorf("%s: got %+v", flag, p)
		}
		if p := files.Find(program, stamp+1, offset); !reflect.DeepEqual(p, symbol.Place{Offset: offset}) {
			t.Errorf("%s: a file that was built again gives %+v", flag, p)
		}
		Check(t, files.Close())
	}
}

func TestFileThatIsNoProgramTellsNothing(t *testing.T) {
	directory := t.TempDir()
	Check(t, syscall.Mkfifo(directory+"/fifo", 0o600))
	var files symbol.Files
	for _, path := range []string{"", directory, directory + "/fifo", directory + "/absent", Write(t, directory, "cut", elf.ELFMAG)} {
		if p := files.Find(path, 0, 5); !reflect.DeepEqual(p, symbol.Place{Offset: 5}) {
			t.Errorf("%q gives %+v", path, p)
		}
	}
	Check(t, files.Close())
}
