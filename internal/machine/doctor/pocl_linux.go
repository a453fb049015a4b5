package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

func whyNoPoCL(m *machine, d driver) (cause, fix string) {
	if devices := os.Getenv("POCL_DEVICES"); devices != "" {
		return "POCL_DEVICES=" + quote(devices) + " names no device that it has", "unset POCL_DEVICES"
	}
	if cause, fix = whyPoCLFails(m, d); cause != "" {
		return cause, fix
	}
	if os.Getenv("POCL_DEBUG") != "" {
		return "it failed to start", "# see what it printed"
	}
	return "it failed to start, and prints the reason if POCL_DEBUG is set", "POCL_DEBUG=error,warning cleat doctor"
}

// PoCL links each kernel with Clang, which runs the system's linker. These match what Clang prints if that goes wrong.
var (
	linkerAbsent = regexp.MustCompile(`Executable "([^"/]+)" doesn't exist`)
	linkerFailed = regexp.MustCompile(`linker command failed|Final linking of kernel`)
)

func whyPoCLFails(m *machine, d driver) (cause, fix string) {
	if cache := inventory.PoCLCache(); !canWrite(cache) {
		return "it cannot write to its cache, " + quote(cache), `export POCL_CACHE_DIR="$(mktemp -d)"`
	}
	if !linkerFailed.MatchString(d.Output) {
		return "", ""
	}
	name := "ld"
	if match := linkerAbsent.FindStringSubmatch(d.Output); match != nil {
		name = match[1]
	}
	inUse, _ := exec.LookPath(name)
	installed := systemProgram(name)
	needs := "PoCL runs the linker " + quote(name) + " for each new kernel, and "
	switch {
	case inUse == "" && installed != "":
		return needs + "there is none on " + setting("PATH"), `export PATH="${PATH:+$PATH:}"` + quote(filepath.Dir(installed))
	case inUse == "":
		return needs + "none is installed", m.packageCommand(linkerPackages, false)
	case installed != "" && !samePath(inUse, installed):
		return needs + "the first on the PATH, " + quote(inUse) + ", fails", "export PATH=" + quote(filepath.Dir(installed)) + `:"$PATH"`
	case strings.Contains(d.Output, "cannot find"):
		return needs + quote(inUse) + " misses a file", "# install the development package that has the file which the linker names"
	}
	return needs + quote(inUse) + " fails", "# mend what the linker's message names"
}

// systemProgram returns the path of a program in the system's directories, whatever the PATH is, or "".
func systemProgram(name string) string {
	for _, directory := range []string{"/usr/bin/", "/bin/", "/usr/local/bin/"} {
		if exists(directory + name) {
			return directory + name
		}
	}
	return ""
}
