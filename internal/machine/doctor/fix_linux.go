package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/base/text"
)

// Every fix is a command that can be pasted into a shell, or a comment where there is none. The doctor runs none.

var quote = text.ShellWord

// quotePath also makes a path absolute, so that it serves in any directory and cannot pass for an option.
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

// canWrite reports whether this user can change a path, or make it.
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

func writeCommand(path, library string) string {
	command := `printf '%s\n' ` + quote(library) + " | " + sudoFor(path) + "tee " + quotePath(path)
	if directory := filepath.Dir(path); !isDirectory(directory) {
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

// renameCommand makes a driver's file or variable name another library or, given "", none.
func (d *driver) renameCommand(library string) string {
	switch {
	case d.inFile() && library == "":
		return moveCommand(d.Source, d.Source+disabledSuffix)
	case d.inFile():
		return writeCommand(d.Source, library)
	}
	names := filepath.SplitList(os.Getenv(d.Source))
	for i, name := range names {
		if strings.TrimSpace(name) == d.Library {
			names[i] = library
		}
	}
	return exportCommand(d.Source, strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), ":"))
}

func (d *driver) disableCommand() string { return d.renameCommand("") }
