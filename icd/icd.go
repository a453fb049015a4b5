// Package icd finds and opens OpenCL drivers, and keeps the reason for each one that it skips.
//
// An installable client driver (ICD) is a vendor's library that implements one or more OpenCL platforms.
// In a C program, libOpenCL loads them. This package does that job, so no libOpenCL is needed.
// It also loads layers: libraries that see each call on its way to a driver, such as validators.
// docs/systems.md says where it looks, and docs/environment.md lists the variables that it obeys.
//
// [Find] lists drivers, and [Set.Open] loads them. Most programs leave both to package loader,
// whose Drivers function returns the [Set] in use.
package icd

import (
	"errors"
	"fmt"
	"strings"
)

// Set is a list of drivers and layers, and after [Set.Open], of their platforms.
type Set struct {
	// Searched lists the directories, files and registry keys in which Find looked.
	Searched []string
	// Drivers lists every driver that was found, including those that do not work.
	Drivers []*Driver
	// Layers lists the installed layers and those in OPENCL_LAYERS. The first is nearest to the drivers.
	Layers []*Driver

	// Platforms is set by Open. Platforms with a GPU come first, then those with other devices,
	// then those with no device. Each group is sorted by name.
	Platforms []*Platform
	// Default is the platform that OCL_ICD_DEFAULT_PLATFORM selects, or nil.
	Default *Platform
	// Warnings describes the settings that were ignored.
	Warnings []string

	named, opened bool
}

// Driver is the library of a driver or a layer. A file that fails to name a library also gives a Driver, to hold the error.
type Driver struct {
	// Source is the file, variable or registry key that names the library. It is "" for a name given to Find.
	Source string
	// Library is the library's name or path, as Source gives it.
	Library string
	// Path is the file that was loaded. It is set by Open.
	Path string
	// Err is the reason that the driver was skipped, or nil.
	Err error
	// Warnings describes the problems that did not stop the library from loading.
	Warnings []string
}

// These are two of the reasons for skipping a driver. Match them against [Driver.Err] with [errors.Is].
var (
	// ErrDuplicate means that an earlier Driver in the Set has loaded the same library.
	ErrDuplicate = errors.New("the library is already loaded")
	// ErrNoPlatform means that the driver works, but offers nothing on this machine.
	ErrNoPlatform = errors.New("it has no platform")
)

// Platform is an open platform.
type Platform struct {
	// Handle is the cl_platform_id.
	Handle uintptr
	// Name and Version are CL_PLATFORM_NAME and CL_PLATFORM_VERSION.
	Name, Version string
	// Driver is the library that provides the platform.
	Driver *Driver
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

// Err joins the errors of the drivers and layers that were skipped. It leaves out duplicates, which do no harm.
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

// Explain says why an open Set has no platform, and what to do about it. It returns "" if there is a platform.
func (s *Set) Explain() string {
	switch err := s.Err(); {
	case len(s.Platforms) > 0:
		return ""
	case err != nil:
		return "no OpenCL driver works: " + strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	return fmt.Sprintf("no OpenCL driver is registered in %s: %s", strings.Join(s.Searched, ", "), installAdvice)
}
