package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// newestGo is the latest release that the generator of the shim's images is known to work with.
const newestGo = "go1.27.5"

func TestNewestGoMakesAWorkingShim(t *testing.T) {
	clone := repository(t)
	clone.variables = []string{"GOTOOLCHAIN=" + newestGo, "CGO_ENABLED=0"}
	clone.must(t, "go", "test", "./internal/launch/gen", "./internal/launch/freestanding") // with the committed images
	clone.must(t, "go", "generate", "./internal/launch")
	Contains(t, Got(os.ReadFile(clone.path+"/internal/launch/shim_amd64.image")), newestGo)
	clone.must(t, "go", "test", "./internal/launch", hookPackage)
}

// hookPackage runs code before Go's runtime starts, which depends on details of the runtime and the linker.
const hookPackage = "./internal/launch/inherit"

func TestHookRunsInEveryKindOfBuild(t *testing.T) {
	for _, toolchain := range []string{"local", newestGo} {
		project := directory{InProject("."), []string{"GOTOOLCHAIN=" + toolchain, "CGO_ENABLED=1"}}
		for _, flag := range []string{"-race", "-ldflags=-linkmode=external", "-buildmode=pie", "-gcflags=-N -l", "-cover"} {
			out := project.must(t, "go", "test", "-count=1", "-vet=off", "-v", flag, hookPackage)
			Contains(t, out, "--- PASS: TestStateIsCapturedBeforeTheRuntimeStarts")
		}
	}
}

// Debuggers build like this, and the larger frames can overflow the limit on go:nosplit functions.
func TestProgramsBuildWithoutOptimisation(t *testing.T) {
	// The standard library is compiled so only once, because that takes a quarter of a minute.
	for arch, packages := range map[string]string{"amd64": "all", "arm64": module + "/..."} {
		cmd := exec.Command(Program(t, "go"), "build", "-C", InProject("examples/matmul"), "-gcflags="+packages+"=-N -l", "-o", filepath.Join(t.TempDir(), "matmul"))
		Must(t, With(cmd, "CGO_ENABLED=0", "GOARCH="+arch))
	}
}
