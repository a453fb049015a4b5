package model

import (
	"path"
	"slices"
	"strings"
)

// ownership says how likely a frame is to be the user's own code. It is judged by names and paths alone.
type ownership int

const (
	plumbing  ownership = iota // a binding of OpenCL, or a language's runtime
	installed                  // another library, or a program, that a package manager has put there
	usersWithoutLine
	usersWithLine
)

var (
	plumbingModules   = []string{"libOpenCL", "libcleat", "libc.", "libc-", "ld-", "libpthread", "libstdc++", "libffi", "_ctypes.", "_cffi", "_cl."}
	plumbingFunctions = []string{"cv::ocl::", "cl::", "boost::compute::", "std::", "__libc_start"}
	plumbingFiles     = []string{"/usr/include/", "/cl.hpp", "/cl2.hpp", "/opencl.hpp", "/boost/compute/", "/pyopencl/", "/pytools/", "/ctypes/"}
	typedScripts      = []string{"<string>", "<stdin>", "<python-input", "<ipython-input"}

	installedModules = []string{"libopencv_", "libclblast", "libclBLAS", "libclFFT", "libav", "libaf"}
	systemPlaces     = []string{"/lib", "/usr/lib", "/usr/bin/", "/bin/", "/nix/store/"}
	packagePlaces    = []string{"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"}
)

func anyOf(test func(text, part string) bool, text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return test(text, part) })
}

func isPython(module string) bool {
	version, found := strings.CutPrefix(strings.TrimPrefix(path.Base(module), "lib"), "python")
	return found && (version == "" || version[0] == '3')
}

func ownershipOf(s *Site) ownership {
	switch module := path.Base(s.Module); {
	case s.Module == "" && s.File == "", s.Function == "_start", isPython(s.Module),
		anyOf(strings.HasPrefix, module, plumbingModules), anyOf(strings.HasPrefix, s.Function, plumbingFunctions), anyOf(strings.Contains, s.File, plumbingFiles),
		strings.HasPrefix(s.File, "<") && !anyOf(strings.HasPrefix, s.File, typedScripts):
		return plumbing
	case anyOf(strings.HasPrefix, module, installedModules), anyOf(strings.HasPrefix, s.Module, systemPlaces), anyOf(strings.Contains, s.Module+s.File, packagePlaces):
		return installed
	case s.File == "":
		return usersWithoutLine
	}
	return usersWithLine
}

// usersFrame returns the index of the innermost among the frames that are likeliest to be the user's own.
func usersFrame(frames []Site) (best int) {
	for i, highest := 0, plumbing; i < len(frames) && highest != usersWithLine; i++ {
		if o := ownershipOf(&frames[i]); o > highest {
			best, highest = i, o
		}
	}
	return best
}
