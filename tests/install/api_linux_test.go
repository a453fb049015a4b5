package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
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
	check(1, "is not in this checkout")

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
	clone.must(t, "git", "add", ".")
	clone.commit(t)
	release := strings.TrimSpace(clone.must(t, "git", "rev-parse", "HEAD"))
	Write(t, clone.path, "RELEASED", release+"\r\n")

	write("outer", alias+"func Gone() {}\nfunc Changed(int) {}\nfunc Added() {}")
	write("internal/inner", "type Fault struct{ Code, Added int }\nfunc (*Fault) Method() {}")
	Check(t, os.RemoveAll(clone.path+"/internal/spare"))
	check(0, "compatible with "+release+".")

	write("outer", alias+"func Changed(string) {}")
	write("internal/inner", "type Fault struct{}")
	Check(t, os.RemoveAll(clone.path+"/spare"))
	check(1, "written for "+release+":", "outer.Gone: removed", "outer.Changed: changed", "Fault.Code: removed", "Fault.Method: removed", "spare: removed")
}
