package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// Every fix is a command that can be pasted into a shell, or a comment where there is none. The doctor runs none.

var quote = text.ShellWord

// quotePath also makes a path absolute, so that the command works in any directory and cannot take the path for an option.
func quotePath(path string) string {
	absolute, _ := filepath.Abs(path)
	return quote(absolute)
}

func sudo() string {
	if os.Geteuid() == 0 {
		return ""
	}
	return "sudo "
}

// canWrite reports whether this user can change a path, or create it if it is absent.
func canWrite(path string) bool {
	err := unix.Access(path, unix.W_OK)
	if errors.Is(err, unix.ENOENT) && filepath.Dir(path) != path {
		return canWrite(filepath.Dir(path))
	}
	return err == nil
}

func sudoFor(path string) string {
	if canWrite(path) {
		return ""
	}
	return sudo()
}

// writeCommand writes a library's name into an .icd file.
func writeCommand(path, library string) string {
	command := `printf '%s\n' ` + quote(library) + " | " + sudoFor(path) + "tee " + quotePath(path)
	if directory := filepath.Dir(path); !inventory.IsDirectory(directory) {
		return sudoFor(directory) + "mkdir -p " + quotePath(directory) + " && " + command
	}
	return command
}

func moveCommand(from, to string) string {
	return sudoFor(filepath.Dir(from)) + "mv -n " + quotePath(from) + " " + quotePath(to)
}

// unusedFile returns a path for a new .icd file.
func unusedFile(directory, name string) string {
	for {
		path := filepath.Join(directory, name+".icd")
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		name += "_"
	}
}

func exportCommand(variable, value string) string {
	if value == "" {
		return "unset " + variable
	}
	return "export " + variable + "=" + quote(value)
}

func searchFirstCommand(directory string) string {
	return "export LD_LIBRARY_PATH=" + quotePath(directory) + `"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`
}

const disabledSuffix = ".disabled"

// repointCommand replaces the library in the file or variable that names a driver. With "" it removes the driver.
func (d driver) repointCommand(library string) string {
	switch {
	case d.inFile() && library == "":
		disabled := d.Source + disabledSuffix
		for n := 2; exists(disabled); n++ { // mv -n would do nothing
			disabled = fmt.Sprint(d.Source, ".", n, disabledSuffix)
		}
		return moveCommand(d.Source, disabled)
	case d.inFile():
		return writeCommand(d.Source, library)
	case d.Source == "OCL_ICD_VENDORS": // which is no list
		return exportCommand(d.Source, library)
	}
	names := filepath.SplitList(os.Getenv(d.Source))
	for i, name := range names {
		if strings.TrimSpace(name) == d.Library {
			names[i] = library
		}
	}
	return exportCommand(d.Source, strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), ":"))
}

func (d driver) disableCommand() string { return d.repointCommand("") }
