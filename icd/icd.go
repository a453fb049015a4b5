// Package icd finds and opens the vendors' OpenCL drivers, and keeps the reason for each one that it skips.
// It needs no libOpenCL. docs/systems.md says where it looks, and docs/environment.md lists the variables that it obeys.
//
// Most programs leave this to package loader, whose Drivers function returns the [Set] in use.
package icd

import (
	"errors"
	"fmt"
	"strings"
)

// Set is a choice of drivers.
type Set struct {
	// Searched lists the places that were looked in.
	Searched []string
	// Drivers lists all that were found, whether or not they work.
	Drivers []*Driver
	// Layers lists the layers that are installed and those of OPENCL_LAYERS, innermost first.
	Layers []*Driver

	// Platforms is set by Open. Those with GPUs come first, then those with other devices,
	// then those with none, each group by name.
	Platforms []*Platform
	// Default is the platform that OCL_ICD_DEFAULT_PLATFORM selects, or nil.
	Default *Platform
	// Warnings tells of settings that were ignored.
	Warnings []string

	named, opened bool
}

// Driver is a vendor's library, or an attempt to name one.
type Driver struct {
	// Source is the file, the variable or the registry key that names the library, or "" if the caller did.
	Source string
	// Library is the name as given.
	Library string
	// Path is the file that was loaded. It is set by Open.
	Path string
	// Err is the reason that the driver was skipped, or nil.
	Err error
	// Warnings tells of faults that did not stop it from loading.
	Warnings []string
}

// Some reasons for skipping a Driver, for use with [errors.Is].
var (
	// ErrDuplicate means that an earlier Driver has loaded the library.
	ErrDuplicate = errors.New("the library is already loaded")
	// ErrNoPlatform means that the driver works, but offers nothing on this machine.
	ErrNoPlatform = errors.New("it has no platform")
)

// Platform is an open platform.
type Platform struct {
	// Handle is the cl_platform_id.
	Handle        uintptr
	Name, Version string
	Driver        *Driver
}

// String names the driver by its library and its source.
func (d *Driver) String() string {
	switch {
	case d.Library == "":
		return d.Source
	case d.Source == "":
		return fmt.Sprintf("%q", d.Library)
	}
	return fmt.Sprintf("%q, from %s", d.Library, d.Source)
}

// Err joins the reasons for which drivers and layers were skipped, other than duplicates.
func (s *Set) Err() error {
	var errs []error
	for _, list := range [][]*Driver{s.Drivers, s.Layers} {
		for _, d := range list {
			if d.Err != nil && !errors.Is(d.Err, ErrDuplicate) {
				errs = append(errs, fmt.Errorf("skipped %s: %w", d, d.Err))
			}
		}
	}
	return errors.Join(errs...)
}

// Explain says why a set that is open has no platform, or returns "" if it has one.
func (s *Set) Explain() string {
	switch err := s.Err(); {
	case len(s.Platforms) > 0:
		return ""
	case err != nil:
		return "no OpenCL driver works: " + strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	return fmt.Sprintf("no OpenCL driver is registered in %s: %s", strings.Join(s.Searched, ", "), installAdvice)
}
