//go:build linux

package launch

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// writeTrials lets a shim that is not the loader find out why a driver is missing: see [shim.Trials].
// The variables are those that the program gets in addition to ours.
func writeTrials(directory string, config *shim.Configuration, choice *Choice, variables []string) error {
	prefix := filepath.Join(directory, "trial-")
	if listDrivers(config, choice) != nil || len(prefix) >= len(config.Trials.Prefix) {
		return nil // there is no room for them, and the program can be traced without
	}
	copy(config.Trials.Prefix[:], prefix)
	for i, name := range shim.SelectionVariables {
		value := os.Getenv(name)
		for _, variable := range variables {
			if given, ok := strings.CutPrefix(variable, name+"="); ok {
				value = given
			}
		}
		config.Trials.Selection[i] = record.Checksum([]byte(value))
	}
	// The undefined symbol must be looked up after the driver is linked. glibc links a library after those that it needs,
	// and musl links them in the order of loading. Two stubs satisfy both.
	for i, driver := range strings.FieldsFunc(text.BeforeNUL(config.Drivers[:]), func(r rune) bool { return r == '\n' }) {
		if !isSafeToOpen(driver) {
			continue
		}
		first := fmt.Sprint(prefix, i)
		last := first + "-end"
		for path, stub := range map[string]ldso.Stub{
			first: {Needed: []string{driver, last}},
			last:  {Needed: []string{driver}, Undefined: shim.TrialSymbol},
		} {
			if err := os.WriteFile(path, stub.Bytes(), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// isSafeToOpen reports false for a library that dlopen might wait or crash on: a FIFO, or an ELF file that is cut short.
// The program's own loader may never open it.
func isSafeToOpen(library string) bool {
	_, missing := ldso.Plain().Find(library)
	if missing == nil || !errors.Is(missing.Err, ldso.ErrNotELF) {
		return true
	}
	info, err := os.Stat(missing.Path)
	return err == nil && info.Mode().IsRegular() && string(readStart(missing.Path, 4)) != elf.ELFMAG
}
