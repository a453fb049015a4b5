package install_test

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// newcomer has Go and git, no C compiler and an empty module cache. Its cleat comes from a file URL,
// and other modules from this machine's cache if that has them.
func newcomer(t *testing.T) directory {
	origin, home := released(t), t.TempDir()
	settings := strings.Fields(origin.must(t, "go", "env", "GOMODCACHE", "GOPROXY"))
	config := Write(t, home, "gitconfig", "[url \"file://"+origin.path+"\"]\ninsteadOf = https://"+module+"\n")
	return directory{t.TempDir(), []string{
		pathWith(t, "go", "git"), "CC=", "CGO_ENABLED=", "GOMODCACHE=" + home + "/modules", "GOSUMDB=off",
		"GOPROXY=file://" + settings[0] + "/cache/download," + settings[1], "GOPRIVATE=" + module,
		"GIT_CONFIG_GLOBAL=" + config, "GIT_ALLOW_PROTOCOL=file",
	}}
}

func TestFromTheModulePath(t *testing.T) {
	user := newcomer(t)
	t.Run("command", func(t *testing.T) {
		bin := t.TempDir()
		Must(t, With(user.command("go", "install", module+"/cmd/cleat@latest"), "GOBIN="+bin))
		works(t, filepath.Join(bin, "cleat"))
	})
	t.Run("library", func(t *testing.T) {
		Check(t, os.CopyFS(user.path, os.DirFS("testdata/user")))
		user.must(t, "go", "mod", "init", "user")
		user.must(t, "go", "get", module+"/cl")
		user.must(t, "go", "build")
		program := filepath.Join(user.path, "user")
		if got := Must(t, With(directory{}.command(program), Only(t, PoCL.Path(t))...)).Stdout; got != "[0 1 4 9]\n" {
			t.Errorf("the program printed %q", got)
		}

		library := []string{module, "github.com/ebitengine/purego", "github.com/klauspost/compress", "golang.org/x/sync", "golang.org/x/sys", "golang.org/x/text"}
		var linked []string
		for _, dependency := range Got(buildinfo.ReadFile(program)).Deps {
			linked = append(linked, dependency.Path)
		}
		if diff := cmp.Diff(library, linked); diff != "" {
			t.Errorf("linked modules (-want +got):\n%s", diff)
		}

		// go mod tidy also notes what the tests of the imported packages need. Those of cl use cltest, and so its C parser.
		user.must(t, "go", "mod", "tidy")
		allowed := append(library, "github.com/google/go-cmp", "github.com/ianlancetaylor/demangle", "pgregory.net/rapid", "github.com/remyoudompheng/bigfft")
		for line := range strings.Lines(string(Got(os.ReadFile(filepath.Join(user.path, "go.sum"))))) {
			if !slices.Contains(allowed, strings.Fields(line)[0]) && !strings.HasPrefix(line, "modernc.org/") {
				t.Errorf("a user's go.sum has %s", line)
			}
		}
	})
}
