package install_test

import (
	"archive/zip"
	"bytes"
	"debug/buildinfo"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// hasNotices checks that every module in a binary has its licence beside it.
func hasNotices(t *testing.T, archive fs.FS, binary string) {
	notices := Got(fs.ReadFile(archive, "NOTICES"))
	Contains(t, notices, "==== Go: LICENSE\n\nCopyright", "==== github.com/spf13/cobra: LICENSE")
	for _, dependency := range Got(buildinfo.Read(bytes.NewReader(Got(fs.ReadFile(archive, binary))))).Deps {
		Contains(t, notices, "==== "+dependency.Path+": LICENSE")
	}
}

func TestRelease(t *testing.T) {
	Program(t, "zip")
	origin, out := released(t), directory{path: t.TempDir()}
	targets := []string{"linux/" + runtime.GOARCH, "windows/amd64"} // one for each format
	linux, windows := "cleat-"+tag+"-linux-"+runtime.GOARCH, "cleat-"+tag+"-windows-amd64"
	sums := origin.must(t, "scripts/release", append([]string{out.path}, targets...)...)
	Contains(t, out.must(t, "sha256sum", "--check", "SHA256SUMS"), linux+".tar.gz: OK", windows+".zip: OK")
	out.must(t, "tar", "-xf", linux+".tar.gz")
	unpacked := directory{out.path + "/" + linux, []string{"PATH=" + out.path + "/" + linux + ":" + os.Getenv("PATH")}}

	t.Run("command", func(t *testing.T) { works(t, unpacked.path+"/cleat") })
	t.Run("notices", func(t *testing.T) {
		hasNotices(t, os.DirFS(unpacked.path), "cleat")
		hasNotices(t, Got(fs.Sub(Got(zip.OpenReader(out.path+"/"+windows+".zip")), windows)), "cleat.exe")
	})
	t.Run("completions", func(t *testing.T) {
		Need(t, "bash-completion", Run(t, out.command("test", "-f", "/usr/share/bash-completion/bash_completion")).Exit == 0)
		Contains(t, unpacked.must(t, "bash", "-c", `source /usr/share/bash-completion/bash_completion; source completions/cleat.bash
			COMP_WORDS=(cleat trace --att) COMP_CWORD=2 COMP_LINE='cleat trace --att' COMP_POINT=17; __start_cleat; echo "$COMPREPLY"`), "--attach")
		for _, name := range []string{"_cleat", "cleat.fish", "cleat.ps1"} {
			Contains(t, Got(os.ReadFile(unpacked.path+"/completions/"+name)), "completion for cleat")
		}
	})
	t.Run("manual", func(t *testing.T) {
		unpacked.must(t, Program(t, "mandoc"), "-T", "lint", "-W", "error", "man/cleat.1")
		page := regexp.MustCompile(".\b").ReplaceAllString(unpacked.must(t, "mandoc", "-T", "ascii", "man/cleat.1"), "")
		for _, command := range []string{"trace", "log", "export", "bench"} {
			help, _, _ := strings.Cut(unpacked.must(t, "./cleat", command, "--help"), "Usage:")
			Contains(t, strings.Join(strings.Fields(page), " "), "cleat "+command, strings.Join(strings.Fields(help), " "))
		}
		Contains(t, page, "-o, --output FILE", "cleat log --function 'clEnqueue*'", "cleat "+tag)
	})
	t.Run("reproducible", func(t *testing.T) {
		other := directory{t.TempDir(), []string{"TZ=EST5", "GOAMD64=v3", "CGO_ENABLED=1"}}
		other.must(t, "git", "clone", "--depth=1", "file://"+origin.path, ".")
		Write(t, other.path, "README.md", "not committed")
		r := Must(t, other.command("sh", append([]string{"-c", `umask 077; scripts/release "$@"`, "sh", t.TempDir()}, targets...)...))
		if Contains(t, r.Stderr, "not committed are left out"); r.Stdout != sums {
			t.Errorf("at first:\n%sand then:\n%s", sums, r.Stdout)
		}
	})
	t.Run("unknown target", func(t *testing.T) {
		r := Run(t, origin.command("scripts/release", out.path, "linux/386"))
		if Contains(t, r.Stderr, "no target linux/386"); r.Exit != 1 {
			t.Error(r)
		}
	})
}
