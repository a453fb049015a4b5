//go:build linux

package launch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/version"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// ParseAttach reads the name of a way to attach.
func ParseAttach(name string) (shim.Attach, error) {
	i := slices.IndexFunc(roles[:shim.Loader], func(r role) bool { return strings.EqualFold(r.name, name) })
	if i < 0 {
		return 0, fmt.Errorf("there is no way to attach called %q: choose preload, layer or icd", name)
	}
	return shim.Attach(i), nil
}

// Install writes the shim for every way to attach into a directory, and the loader into its subdirectory "loader".
// It returns the variables that each needs, the loader's last.
func Install(directory string) (variables [][]string, err error) {
	if directory, err = filepath.Abs(directory); err != nil {
		return nil, err
	}
	for attach := range shim.Attach(len(roles)) {
		if attach == shim.Loader {
			directory = filepath.Join(directory, "loader")
		}
		if err := os.MkdirAll(directory, 0o700); err != nil {
			return nil, err
		}
		if err := checkDirectory(directory); err != nil {
			return nil, err
		}
		list, err := install(directory, Options{Attach: attach}, func(string) string { return "" })
		if err != nil {
			return nil, err
		}
		variables = append(variables, list)
	}
	return variables, nil
}

// install writes one library, and returns the variables that attach it, added to those that getenv has.
func install(directory string, o Options, getenv func(string) string) ([]string, error) {
	path, config := filepath.Join(directory, roles[o.Attach].file), &shim.Configuration{Attach: o.Attach}
	list := func(name string, parts ...string) string {
		return name + "=" + strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ":")
	}
	variables := o.variables()
	vendor := o.Choice.configure(config)
	var err error
	switch o.Attach {
	case shim.Preload:
		copy(config.Loader[:len(config.Loader)-1], ldso.Cached(loaderFile))
		variables = append(variables, list("LD_PRELOAD", getenv("LD_PRELOAD"), path))
	case shim.Loader: // it goes before a shim that traces, and records by itself
		err = listDrivers(config, o.Choice)
		variables = append(variables, list("LD_PRELOAD", path, getenv("LD_PRELOAD")))
	case shim.Layer:
		variables = append(variables, list("OPENCL_LAYERS", getenv("OPENCL_LAYERS"), path))
	case shim.Driver:
		err, vendor = listDrivers(config, o.Choice), path
	}
	if roles[o.Attach].file == loaderFile {
		// The link is for programs that open libOpenCL.so, without the version.
		if link := strings.TrimSuffix(path, ".1"); !sameFile(link, path) {
			err = errors.Join(err, os.Symlink(loaderFile, link))
		}
		variables = append(variables, list("LD_LIBRARY_PATH", directory, getenv("LD_LIBRARY_PATH")))
	}
	if vendor != "" {
		err = errors.Join(err, os.WriteFile(filepath.Join(directory, "cleat.icd"), []byte(vendor+"\n"), 0o600))
		variables = append(variables, "OCL_ICD_VENDORS="+directory+"/", "OCL_ICD_FILENAMES=")
	}
	if o.Attach == shim.Preload || o.Attach == shim.Layer {
		err = errors.Join(err, writeTrials(directory, config, o.Choice, variables))
	}
	if err != nil {
		return nil, err
	}
	return variables, writeLibrary(path, config)
}

func sameFile(link, path string) bool {
	target, _ := os.Readlink(link)
	return target == filepath.Base(path)
}

// listDrivers lists the installed drivers. If the program keeps its own loader, they come in that loader's order,
// so that the program sees the same platform 0 as without cleat.
func listDrivers(config *shim.Configuration, choice *Choice) error {
	set, broken := icd.Find(), func(d *icd.Driver) bool { return d.Err != nil }
	drivers := slices.DeleteFunc(set.Drivers, broken)
	if choice != nil {
		drivers = []*icd.Driver{{Library: choice.Library}}
	}
	if config.Attach == shim.Driver {
		position := map[*icd.Driver]int{}
		for _, d := range drivers {
			position[d] = positionOnDisk(d.Source)
		}
		slices.SortStableFunc(drivers, func(a, b *icd.Driver) int { return position[a] - position[b] })
	}
	layers := ""
	for _, d := range slices.DeleteFunc(set.Layers, broken) {
		if d.Source != "OPENCL_LAYERS" { // which the library reads when it runs
			layers += d.Library + "\n"
		}
	}
	copy(config.Layers[:len(config.Layers)-1], layers)
	copy(config.Version[:len(config.Version)-1], version.Get())
	names := ""
	for _, d := range drivers {
		if names += d.Library + "\n"; d.Source == "OCL_ICD_FILENAMES" {
			config.Extra = uintptr(len(names))
		}
	}
	if len(names) >= len(config.Drivers) {
		return fmt.Errorf("the drivers' names take more than %d bytes: choose fewer with OCL_ICD_VENDORS", len(config.Drivers))
	}
	copy(config.Drivers[:], names)
	return nil
}

// positionOnDisk returns a file's place in its unsorted directory, or -1 for what is no file.
func positionOnDisk(path string) int {
	if filepath.Base(path) == path {
		return -1
	}
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return -1
	}
	defer func() { _ = directory.Close() }()
	names, _ := directory.Readdirnames(0)
	return slices.Index(names, filepath.Base(path))
}

func writeLibrary(path string, config *shim.Configuration) error {
	if old, err := os.ReadFile(path); err == nil && !bytes.Contains(old, []byte(dispatch.ShimMarker)) {
		return fmt.Errorf("%s exists and is not cleat's, so it was left alone: choose another directory", path)
	}
	library, err := Library(runtime.GOARCH, config)
	if err != nil {
		return err
	}
	// Writing over a library would crash the programs that have it mapped.
	if err := writeSparse(path+".new", library); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// writeSparse leaves holes for the zeros that make up most of a library.
func writeSparse(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	var zeros [16 << 10]byte
	for at := 0; at < len(content) && err == nil; at += len(zeros) {
		if part := content[at:min(at+len(zeros), len(content))]; !bytes.Equal(part, zeros[:]) {
			_, err = file.WriteAt(part, int64(at))
		}
	}
	return errors.Join(err, file.Truncate(int64(len(content))), file.Close())
}

// checkDirectory says why the dynamic linker could not preload from a directory.
func checkDirectory(directory string) error {
	var fs unix.Statfs_t
	switch err := unix.Statfs(directory, &fs); {
	case err != nil:
		return fmt.Errorf("%s: %w", directory, err)
	case fs.Flags&unix.ST_NOEXEC != 0:
		return fmt.Errorf("%s is on a file system that is mounted noexec, from which no library can be loaded: choose another directory", directory)
	case strings.ContainsAny(directory, " :;$\n"):
		return fmt.Errorf("%q holds a space, a colon, a semicolon or a dollar sign, which LD_PRELOAD cannot express: choose another directory", directory)
	}
	return nil
}

// makeDirectory makes a private directory for the shim, in the first temporary directory from which a library can be preloaded.
func makeDirectory() (string, error) {
	var errs []error
	places := []string{os.TempDir(), os.Getenv("XDG_RUNTIME_DIR"), "/tmp", "/var/tmp", "/dev/shm", os.Getenv("HOME")}
	for i, place := range places {
		if !filepath.IsAbs(place) || slices.Contains(places[:i], place) {
			continue
		}
		err := checkDirectory(place)
		if err == nil {
			if place, err = os.MkdirTemp(place, "cleat-"); err == nil {
				return place, nil
			}
		}
		errs = append(errs, err)
	}
	return "", fmt.Errorf("there is no place for the shim, so set TMPDIR to one:\n%w", errors.Join(errs...))
}
