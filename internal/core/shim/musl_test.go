//go:build linux

package shim_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

// Debian has no loader for musl, so a copy of the shim plays that part.
func TestProgramsOfMusl(t *testing.T) {
	Program(t, "musl-gcc")
	Build(t, "cmd/cleat")
	t.Setenv("CC", "musl-gcc")
	variables := Only(t, mock.New(t, mock.Config{}).Path)
	loader := disguisedLoader(t, variables)
	directory := filepath.Dir(loader)

	plain := Compile(t, "plain", Write(t, t.TempDir(), "plain.c", "int main(void) { return 0; }"))
	linked := Compile(t, "linked", clients.Source("client.c"), loader)
	withPath := Compile(t, filepath.Join(directory, "client"), clients.Source("client.c"), loader, "-Wl,-rpath,/absent:$ORIGIN")
	Must(t, With(exec.Command(withPath, "start"), variables...))

	Must(t, Cleat(t, variables, "run", plain))
	Must(t, Cleat(t, variables, "run", "--check", linked, "start", "threads=2,2,100", "fork"))
	traced.Record(t, "preload", variables, plain)
	for _, command := range [][]string{{withPath}, {"sh", "-c", `LD_LIBRARY_PATH=$LD_LIBRARY_PATH:` + directory + ` exec "$0" "$@"`, linked}} {
		r, path := traced.Record(t, "preload", variables, append(command, "fork")...)
		traced.HasOwnCounts(t, "preload", r.Stdout, path)
		Contains(t, traced.Log(t, path), " on Mock at client.c:")
		if got := traced.Summarize(t, path).Processes[0].Loader; got != loader {
			t.Errorf("the calls went to %s", got)
		}
	}
}

// disguisedLoader returns a loader that is built on no C library, and that neither records nor is recognised as a shim.
func disguisedLoader(t *testing.T, variables []string) string {
	library := string(Got(os.ReadFile(traced.WriteShim(t, variables) + "/loader/libOpenCL.so.1")))
	return Write(t, t.TempDir(), "libOpenCL.so.1", strings.NewReplacer(dispatch.ShimMarker+"\x00", "other_shim\x00", "CLEAT_TRACE", "OTHER_TRACE").Replace(library))
}
