//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const doctorData = "../../internal/machine/doctor/testdata/"

// installation is a vendors directory and a root for /dev, /proc and /sys, both empty at first.
type installation struct {
	*testing.T
	vendors, root string
	cleat         string // if not the test binary
	variables     []string
	args          []string
	user          *syscall.Credential
}

func newInstallation(t *testing.T) *installation {
	in := &installation{T: t, vendors: filepath.Join(t.TempDir(), "it's $HOME"), root: t.TempDir()}
	Check(t, os.Mkdir(in.vendors, 0o755))
	return in.with("OCL_ICD_VENDORS="+in.vendors+"/", "OCL_ICD_FILENAMES=", "CONDA_PREFIX=")
}

// with returns the same installation under more variables. A bare name is unset.
func (in installation) with(variables ...string) *installation {
	in.variables = slices.Concat(in.variables, variables)
	return &in
}

func (in installation) given(args ...string) *installation {
	in.args = args
	return &in
}

func (in *installation) register(name, library string) string {
	return Write(in, in.vendors, name, library+"\n")
}

// put makes a file under the root.
func (in *installation) put(path, content string) string {
	Check(in, os.MkdirAll(filepath.Dir(in.root+path), 0o755))
	return Write(in, in.root, path, content)
}

func (in *installation) plugIn(vendorID string) {
	in.put("/sys/bus/pci/devices/"+vendorID+"/class", "0x030000\n")
	in.put("/sys/bus/pci/devices/"+vendorID+"/vendor", vendorID+"\n")
}

// asOrdinaryUser drops root, if the test has it.
func (in installation) asOrdinaryUser() *installation {
	if os.Getuid() == 0 {
		in.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		Check(in, os.Chmod(filepath.Dir(in.root), 0o755))
	}
	return &in
}

// command runs the doctor from a shell, after other commands.
func (in *installation) command(before string) *exec.Cmd {
	self := cmp.Or(in.cleat, Got(os.Executable()))
	if in.user != nil {
		Must(in, exec.Command("cp", "--remove-destination", self, in.root+"/cleat"))
		self = in.root + "/cleat"
	}
	cmd := exec.Command(Program(in, "bash"), append([]string{"-c", "{ " + before + "\n} >&2 && exec -a cleat \"$0\" \"$@\"", self, "doctor", "--json", "--root", in.root}, in.args...)...)
	cmd.Env, cmd.SysProcAttr, cmd.Dir = os.Environ(), &syscall.SysProcAttr{Credential: in.user}, in.root
	for _, variable := range in.variables {
		cmd.Env = slices.DeleteFunc(append(cmd.Env, variable), func(entry string) bool {
			return entry == variable && !strings.Contains(entry, "=") || strings.HasPrefix(entry, variable+"=")
		})
	}
	return cmd
}

type listedPlatform struct {
	Name    string
	Devices []struct {
		Type  string
		Works bool
	}
}

// diagnosis holds what programs rely on in the JSON of cleat doctor.
type diagnosis struct {
	Findings  []finding.Finding
	Platforms []listedPlatform
	Loaders   []struct {
		Path, Kind, Via string
		Wins            bool
		Platforms       []listedPlatform
	}
	Program struct {
		Note, Loader, Via string
		Imports, Missing  []string
		Platform0         listedPlatform `json:"platform_0"`
	}

	in *installation
	Result
}

func (in *installation) diagnose() *diagnosis { return in.diagnoseAfter("true") }

func (in *installation) diagnoseAfter(commands string) *diagnosis {
	in.Helper()
	d := &diagnosis{in: in, Result: Run(in, in.command(commands))}
	if err := json.Unmarshal([]byte(d.Stdout), d); err != nil {
		in.Fatalf("after %s: %v: %s", commands, err, d.Result)
	}
	if failed := slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Severity == "error" }); d.Exit != map[bool]int{true: 1}[failed] {
		in.Errorf("the status does not fit the findings: %s", d.Result)
	}
	if slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Fix == "" }) {
		in.Errorf("a finding has no fix: %s", d.Result)
	}
	return d
}

func (d *diagnosis) matching(kind string, parts ...string) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(d.Findings), func(f finding.Finding) bool {
		return f.Kind != kind || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(f.Message+"\n"+f.Fix, part) })
	})
}

func (d *diagnosis) story() (all string) {
	for _, f := range d.Findings {
		all += f.String() + "\n"
	}
	return all
}

// finds returns the finding of a kind whose message and fix hold all the parts.
func (d *diagnosis) finds(kind, severity string, parts ...string) finding.Finding {
	d.in.Helper()
	found := d.matching(kind, parts...)
	if len(found) == 0 || found[0].Severity != severity {
		d.in.Fatalf("want a %s of kind %s with %q in:\n%s", severity, kind, parts, d.story())
	}
	return found[0]
}

func (d *diagnosis) lacks(kind string, parts ...string) {
	d.in.Helper()
	if len(d.matching(kind, parts...)) > 0 {
		d.in.Errorf("want nothing of kind %s with %q in:\n%s", kind, parts, d.story())
	}
}

// mends is finds, and also pastes the fix into a shell and wants the finding gone. It returns the new diagnosis.
func (d *diagnosis) mends(kind, severity string, parts ...string) *diagnosis {
	d.in.Helper()
	fix := d.finds(kind, severity, parts...).Fix
	if regexp.MustCompile(` /(etc|usr|lib)/|install `).MatchString(fix) {
		d.in.Fatalf("this would change the machine: %s", fix)
	}
	after := d.in.diagnoseAfter(fix)
	after.lacks(kind, parts...)
	return after
}

// runs checks on which platforms a kernel gave the right answer.
func (d *diagnosis) runs(want ...string) {
	d.in.Helper()
	var got []string
	for _, p := range d.Platforms {
		if len(p.Devices) > 0 && p.Devices[0].Works {
			got = append(got, p.Name)
		}
	}
	if !slices.Equal(got, want) {
		d.in.Errorf("kernels ran on %q, want %q:\n%s", got, want, d.story())
	}
}

// vendor describes a mock driver that passes the doctor's test, unless it is told to do something else.
type vendor struct {
	mock.Config
	atLoad, atExit string
	flags          []string
}

func (v vendor) build(t testing.TB) (string, *mock.Driver) {
	name := cmp.Or(v.Library, "lib"+strings.ToLower(cmp.Or(v.Name, "vendor"))+".so")
	v.Library = ""
	d := mock.New(t, v.Config)
	return Compile(t, name, append([]string{"-shared", "-fPIC", doctorData + "vendor.c", fmt.Sprintf("-DMOCK=%q", d.Path),
		"-DAT_LOAD=" + v.atLoad, "-DAT_EXIT=" + v.atExit}, v.flags...)...), d
}

func (v vendor) path(t testing.TB) string {
	path, _ := v.build(t)
	return path
}

func sound(t testing.TB, name string) string { return vendor{Config: mock.Config{Name: name}}.path(t) }

// plainLoader builds a libOpenCL.so.1 with four functions, in the version node OPENCL_1.0 if it is versioned.
func plainLoader(t testing.TB, directory string, versioned bool) string {
	flags := []string{"-shared", "-fPIC", doctorData + "loader.c", fmt.Sprintf("-DDIRECTORY=%q", directory), "-Wl,-soname,libOpenCL.so.1"}
	if versioned {
		flags = append(flags, "-Wl,--version-script="+Write(t, t.TempDir(), "versions", "OPENCL_1.0 { global: cl*; local: *; };"))
	}
	return Compile(t, "libOpenCL.so.1", flags...)
}

func hasNVIDIA() bool { return Drivers()[0] == NVIDIA }
