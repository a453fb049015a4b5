package loader

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/version"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// These entry points have no handle, so the loader answers them itself.

// GetPlatformIDs is clGetPlatformIDs (OpenCL 1.0). It lists the platforms of [Drivers].
func GetPlatformIDs(numEntries uint32, platforms *PlatformID, numPlatforms *uint32) error {
	frame := ccall.Frame{Args: api.Args{uintptr(numEntries), uintptr(unsafe.Pointer(platforms)), uintptr(unsafe.Pointer(numPlatforms))}}
	err := invoke.Answer(api.GetPlatformIDs, &frame, func() *Error {
		switch status := dispatch.List(current().listed, &frame.Args); status {
		case CL_SUCCESS:
			return nil
		case CL_INVALID_VALUE:
			return &Error{Status: status, Cause: "pass a list with room for at least one platform, or ask for their number"}
		default:
			return &Error{Status: status, Cause: Drivers().Explain()}
		}
	})
	ccall.Keep(unsafe.Pointer(platforms))
	ccall.Keep(unsafe.Pointer(numPlatforms))
	return err
}

// UnloadCompiler is clUnloadCompiler (OpenCL 1.0). It names no platform, so it does nothing.
func UnloadCompiler() error {
	return invoke.Answer(api.UnloadCompiler, &ccall.Frame{}, func() *Error { return nil })
}

// GetExtensionFunctionAddress is clGetExtensionFunctionAddress (OpenCL 1.0). It asks the platform whose ICD suffix,
// such as "NV", ends the name. Failing that, it asks the only platform that has the function.
//
// Calls through the address go straight to the driver, and are neither checked nor traced.
// Prefer this package's own extension functions, which are, and which find their platform at each call.
func GetExtensionFunctionAddress(funcName string) (unsafe.Pointer, error) {
	name := ccall.NewString(funcName)
	defer name.Free()
	frame := ccall.Frame{Args: api.Args{name.Address()}}
	err := invoke.Answer(api.GetExtensionFunctionAddress, &frame, func() (err *Error) {
		invoke.Ask(func(ask *dispatch.Asker) { frame.Result, err = findFunction(ask, funcName) })
		return err
	})
	return frame.Pointer(), err
}

func findFunction(ask *dispatch.Asker, name string) (uintptr, *Error) {
	var owner, rival *dispatch.Platform
	var address uintptr
	for _, p := range current().listed {
		switch found, suffix := p.Function(ask, name), p.Suffix.Bytes(); {
		case found == 0 || found == address:
		case len(suffix) > 0 && strings.HasSuffix(name, string(suffix)):
			return found, nil
		case owner == nil:
			owner, address = p, found
		default:
			rival = p
		}
	}
	switch {
	case owner == nil:
		return 0, invoke.Unsupported(fmt.Sprintf("no platform has a function %q", name))
	case rival != nil:
		return 0, &Error{Status: CL_INVALID_PLATFORM,
			Cause: fmt.Sprintf("%q and %q each have their own %q: use clGetExtensionFunctionAddressForPlatform", &owner.Name, &rival.Name, name)}
	}
	return address, nil
}

// GetICDLoaderInfoOCLICD is clGetICDLoaderInfoOCLICD (cl_loader_info). It describes cleat.
func GetICDLoaderInfoOCLICD(paramName ICDLInfo, paramValueSize Size, paramValue unsafe.Pointer, paramValueSizeRet *Size) error {
	frame := ccall.Frame{Args: api.Args{uintptr(paramName), paramValueSize, uintptr(paramValue), uintptr(unsafe.Pointer(paramValueSizeRet))}}
	err := invoke.Answer(api.GetICDLoaderInfoOCLICD, &frame, func() *Error {
		if status := dispatch.Describe(version.Get()+"\x00", &frame.Args); status != CL_SUCCESS {
			return invoke.Explained(api.GetICDLoaderInfoOCLICD, &frame.Args, status)
		}
		return nil
	})
	ccall.Keep(paramValue)
	ccall.Keep(unsafe.Pointer(paramValueSizeRet))
	return err
}
