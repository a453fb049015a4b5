//go:build linux

package doctor_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/machine/doctor"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// The test binary serves as the probe when the doctor runs inside it.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == inventory.ProbeCommand {
		panic(inventory.Serve())
	}
	os.Exit(m.Run())
}

// installation is a vendors directory and a root for /dev, /proc and /sys, both empty at first.
// The doctor examines it inside the test's process, unless a test needs the real command.
type installation struct {
	*testing.T
	vendors, root string
	variables     []string
	program       string
	timeout       time.Duration
	useCommand    bool
	user          *syscall.Credential
}

func newInstallation(t *testing.T) *installation {
	in := &installation{T: t, vendors: filepath.Join(t.TempDir(), "it's $HOME"), root: t.TempDir(), timeout: time.Minute}
	Check(t, os.Mkdir(in.vendors, 0o755))
	return in.with("OCL_ICD_VENDORS="+in.vendors+"/", "OCL_ICD_FILENAMES=", "CONDA_PREFIX=")
}

// with returns the same installation under more variables. A bare name is unset.
func (in installation) with(variables ...string) *installation {
	in.variables = slices.Concat(in.variables, variables)
	return &in
}

func (in installation) forProgram(program string) *installation {
	in.program = program
	return &in
}

func (in installation) withTimeout(timeout time.Duration) *installation {
	in.timeout = timeout
	return &in
}

func (in installation) throughCommand() *installation {
	in.useCommand = true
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
	in.useCommand = true
	if os.Getuid() == 0 {
		in.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		Check(in, os.Chmod(filepath.Dir(in.root), 0o755))
	}
	return &in
}

func (in *installation) environment() []string {
	entries := os.Environ()
	for _, variable := range in.variables {
		name, _, set := strings.Cut(variable, "=")
		entries = slices.DeleteFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if set {
			entries = append(entries, variable)
		}
	}
	return entries
}

// prepare makes a command run as the installation's user, and in its environment.
func (in *installation) prepare(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = in.environment(), in.root, &syscall.SysProcAttr{Credential: in.user, Setpgid: true}
	return cmd
}

// command returns cleat doctor, with more arguments.
func (in *installation) command(args ...string) *exec.Cmd {
	cleat := Build(in, "cmd/cleat")
	if in.user != nil { // who may have no access to the project
		Must(in, exec.Command("cp", "-n", cleat, in.root+"/cleat"))
		cleat = in.root + "/cleat"
	}
	return in.prepare(cleat, append([]string{"doctor", "--root", in.root, "--timeout", in.timeout.String()}, args...)...)
}

// afterRunning runs shell commands, and returns the installation with the environment that they leave.
func (in *installation) afterRunning(commands string) *installation {
	in.Helper()
	var variables []string
	for _, entry := range in.environment() {
		name, _, _ := strings.Cut(entry, "=")
		variables = append(variables, name)
	}
	left := Must(in, in.prepare(Program(in, "bash"), "-c", "{ "+commands+"\n} >&2 && exec /usr/bin/env -0")).Stdout
	return in.with(append(variables, strings.Split(strings.TrimSuffix(left, "\x00"), "\x00")...)...)
}

func setEnvironment(entries []string) {
	os.Clearenv()
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // the entries come from an environment, so they are valid
	}
}

// examine gives what cleat doctor --json would, without starting it.
func (in *installation) examine() (r Result, err error) {
	defer setEnvironment(os.Environ())
	setEnvironment(in.environment())
	options := doctor.Options{Program: in.program, Root: in.root}
	options.Timeout = in.timeout
	options.Progress = func(step string, slow bool) {
		if slow {
			r.Stderr += "waiting for " + step + "\n"
		}
	}
	d, err := doctor.Examine(in.Context(), options)
	if err != nil {
		return r, err
	}
	r.Stdout = string(Got(json.MarshalIndent(d, "", "  ")))
	if d.Failed() {
		r.Exit = 1
	}
	return r, nil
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

func (in *installation) diagnose() *diagnosis {
	in.Helper()
	d := &diagnosis{in: in}
	if in.useCommand {
		d.Result = Run(in, in.command("--json", "--", in.program, "--its-own-flag"))
	} else {
		d.Result = Got(in.examine())
	}
	if err := json.Unmarshal([]byte(d.Stdout), d); err != nil {
		in.Fatalf("%v: %s", err, d.Result)
	}
	failed := slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Severity == "error" })
	if failed && d.Exit != 1 || !failed && d.Exit != 0 {
		in.Errorf("the status does not fit the findings: %s", d.Result)
	}
	for _, f := range d.Findings {
		setsAgain := func(entry string) bool {
			name, value, _ := strings.Cut(entry, "=")
			return f.Fix == "export "+name+"="+text.ShellWord(value)
		}
		if f.Fix == "" || slices.ContainsFunc(in.environment(), setsAgain) {
			in.Errorf("this fix changes nothing: %s", f)
		}
	}
	return d
}

func (d *diagnosis) matching(kind string, parts ...string) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(d.Findings), func(f finding.Finding) bool {
		return f.Kind != kind || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(f.Message+"\n"+f.Fix, part) })
	})
}

func (d *diagnosis) findingsText() (all string) {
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
		d.in.Fatalf("want a %s of kind %s with %q in:\n%s", severity, kind, parts, d.findingsText())
	}
	return found[0]
}

func (d *diagnosis) lacks(kind string, parts ...string) {
	d.in.Helper()
	if len(d.matching(kind, parts...)) > 0 {
		d.in.Errorf("want nothing of kind %s with %q in:\n%s", kind, parts, d.findingsText())
	}
}

// mends is like finds, but also runs the fix in a shell and checks that the finding is gone. It returns the new diagnosis.
func (d *diagnosis) mends(kind, severity string, parts ...string) *diagnosis {
	d.in.Helper()
	fix := d.finds(kind, severity, parts...).Fix
	if regexp.MustCompile(` /(etc|usr|lib)/|install `).MatchString(fix) {
		d.in.Fatalf("this would change the machine: %s", fix)
	}
	after := d.in.afterRunning(fix).diagnose()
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
		d.in.Errorf("kernels ran on %q, want %q:\n%s", got, want, d.findingsText())
	}
}
