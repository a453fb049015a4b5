package install_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testenv"
)

func TestCheckOfTheAPI(t *testing.T) {
	clone := repository(t)
	check := func(exit int, parts ...string) {
		t.Helper()
		r := Run(t, clone.command("scripts/check-api"))
		if Contains(t, r.Stdout+r.Stderr, parts...); r.Exit != exit {
			t.Errorf("want the status %d: %s", exit, r)
		}
	}
	check(0, "no tag of a release")

	// Nothing imports these packages, so a change to them compiles quickly.
	write := func(pkg, source string) {
		Check(t, os.MkdirAll(filepath.Join(clone.path, pkg), 0o755))
		Write(t, clone.path, pkg+"/sample.go", "package "+filepath.Base(pkg)+"\n"+source)
	}
	const alias = "import \"" + module + "/internal/inner\"\ntype Aliased = inner.Fault\n"
	write("outer", alias+"func Gone() {}\nfunc Changed(int) {}")
	write("internal/inner", "type Fault struct{ Code int }\nfunc (*Fault) Method() {}\ntype FaultList int")
	write("internal/spare", "")
	write("spare", "")
	clone.must(t, "git", "tag", "v0.9.0")
	clone.must(t, "git", "tag", tag+"-rc.1")
	clone.must(t, "git", "add", ".")
	clone.commit(t)
	clone.must(t, "git", "tag", tag)

	write("outer", alias+"func Gone() {}\nfunc Changed(int) {}\nfunc Added() {}")
	write("internal/inner", "type Fault struct{ Code, Added int }\nfunc (*Fault) Method() {}")
	Check(t, os.RemoveAll(clone.path+"/internal/spare"))
	check(0, "compatible with "+tag+".")

	write("outer", alias+"func Changed(string) {}")
	write("internal/inner", "type Fault struct{}")
	Check(t, os.RemoveAll(clone.path+"/spare"))
	check(1, "written for "+tag+":", "outer.Gone: removed", "outer.Changed: changed", "Fault.Code: removed", "Fault.Method: removed", "spare: removed")
}
