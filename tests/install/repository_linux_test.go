// Package install_test gets cleat as its users do, from a repository outside the checkout.
package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const module, tag = "github.com/cleat-cl/cleat", "v0.10.0"

// directory is a place to run commands in, with some variables.
type directory struct {
	path      string
	variables []string
}

func (d directory) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = d.path
	// With -trimpath, all copies of the source share what the build cache has.
	return With(With(cmd, "GOFLAGS=-trimpath -modcacherw", "GIT_CONFIG_GLOBAL=/dev/null"), d.variables...)
}

func (d directory) must(t *testing.T, name string, args ...string) string {
	t.Helper()
	return Must(t, d.command(name, args...)).Stdout
}

func (d directory) commit(t *testing.T) {
	d.must(t, "git", "-c", "user.name=test", "-c", "user.email=", "commit", "--message=Test")
}

// repository commits the working tree to a new repository, so it needs neither history nor tags.
func repository(t *testing.T) directory {
	Program(t, "go")
	d := directory{path: t.TempDir()}
	d.must(t, Program(t, "git"), "init", "--initial-branch=main")
	d.must(t, "git", "--work-tree="+Got(filepath.Abs("../..")), "add", "--all")
	d.commit(t)
	d.must(t, "git", "reset", "--hard")
	return d
}

func released(t *testing.T) directory {
	d := repository(t)
	d.must(t, "git", "tag", tag)
	return d
}

// pathWith returns a PATH that leads to these programs alone.
func pathWith(t *testing.T, programs ...string) string {
	links := t.TempDir()
	for _, program := range programs {
		Check(t, os.Symlink(Program(t, program), filepath.Join(links, filepath.Base(program))))
	}
	return "PATH=" + links
}

// works checks an installed cleat in an environment where there is neither Go nor a C compiler.
func works(t *testing.T, cleat string) {
	t.Helper()
	d, variables := t.TempDir(), append(Only(t, PoCL.Path(t)), pathWith(t, "clinfo"))
	run := func(args ...string) string {
		t.Helper()
		cmd := exec.Command(cleat, args...)
		cmd.Dir, cmd.Env = d, append(variables, "HOME="+d)
		return Must(t, cmd).Stdout
	}
	Contains(t, run("version"), "cleat version "+tag+" linux/")
	Contains(t, run("--version"), run("version"))
	Contains(t, run("trace", "--", "clinfo", "--list"), "Platform #0: "+PoCL.Platform)
	Contains(t, run("log", "cleat.trace"), "param_name=CL_DEVICE_NAME", "= CL_SUCCESS", " on "+PoCL.Platform)

	// Only a build whose hook runs before Go's runtime can pass on an ignored SIGPIPE.
	ignoring := exec.Command("env", "--ignore-signal=PIPE", cleat, "run", "--", "sh", "-c", "kill -PIPE $$; echo survived")
	Contains(t, Must(t, ignoring).Stdout, "survived")
}
