package api

import (
	"cmp"
	"fmt"
	"strings"
)

// Status is an OpenCL status code. It is an error, so that errors.Is can match it.
type Status int32

// String returns the status's C name, or its number if it has none.
func (s Status) String() string {
	if name := StatusName(s); name != "" {
		return name
	}
	return fmt.Sprint(int32(s))
}

// StatusName returns a status's C name, or "". It is not a method, because package loader exports those of Status.
func StatusName(s Status) string {
	name, _ := findName(statusNames[:], int64(s))
	return name
}

// Error returns the status's name and number.
func (s Status) Error() string {
	return fmt.Sprintf("%s (%d)", cmp.Or(StatusName(s), "unknown status"), int32(s))
}

// ConstantName returns the C name of a value. It covers only values from 0x900, below which OpenCL's enumerations overlap.
func ConstantName(value int64) (string, bool) { return findName(constantNames[:], value) }

func findName(sorted []Constant, value int64) (string, bool) {
	// Not slices.BinarySearchFunc: freestanding code has no closures.
	for len(sorted) > 0 {
		switch middle := len(sorted) / 2; {
		case sorted[middle].Value < value:
			sorted = sorted[middle+1:]
		case middle > 0 && sorted[middle-1].Value >= value:
			sorted = sorted[:middle]
		case sorted[middle].Value == value:
			return sorted[middle].Name, true
		default:
			return "", false
		}
	}
	return "", false
}

// NameOf spells a value of an Enum or Flags type as C source would.
func (t *Type) NameOf(value int64) string {
	if name, ok := findName(t.Names, value); ok {
		return name
	}
	if t.Class == Flags && value != 0 {
		var names []string
		for _, flag := range t.Names {
			if flag.Value > 0 && value&flag.Value == flag.Value {
				names = append(names, flag.Name)
				value &^= flag.Value
			}
		}
		if value != 0 {
			names = append(names, fmt.Sprintf("%#x", uint64(value)))
		}
		return strings.Join(names, "|")
	}
	if name, ok := ConstantName(value); ok && t.Names == nil {
		return name
	}
	if value < 10 {
		return fmt.Sprint(value)
	}
	return fmt.Sprintf("%#x", value)
}

func (v Version) String() string { return fmt.Sprintf("%d.%d", uint16(v/100), uint16(v/10%10)) }

func (d Direction) String() string {
	return [...]string{"", "write", "read", "copy", "fill", "map"}[d]
}

func (o Object) String() string {
	return [...]string{"value", "platform", "device", "context", "queue", "memory object", "program", "kernel",
		"event", "sampler", "semaphore", "command buffer", "mutable command", "accelerator"}[o]
}

// DeviceKind names a CL_DEVICE_TYPE in one word.
func DeviceKind(deviceType uint64) string {
	switch {
	case deviceType&CL_DEVICE_TYPE_GPU != 0 && deviceType&CL_DEVICE_TYPE_CPU == 0:
		return "GPU"
	case deviceType&CL_DEVICE_TYPE_CPU != 0: // simulators claim every type, and run on the CPU
		return "CPU"
	case deviceType&CL_DEVICE_TYPE_ACCELERATOR != 0:
		return "accelerator"
	}
	return "custom"
}

// UnpackVersion returns a cl_version as MAJOR.MINOR.PATCH.
func UnpackVersion(packed uint64) string {
	return fmt.Sprintf("%d.%d.%d", packed>>22, packed>>12&0x3ff, packed&0xfff)
}

// OutOfMemory is the error that the statuses of a lack of memory match.
type OutOfMemory struct{}

func (OutOfMemory) Error() string { return "out of memory" }

// Is lets errors.Is match a status with [OutOfMemory].
func (s Status) Is(target error) bool {
	return target == OutOfMemory{} && (s == CL_MEM_OBJECT_ALLOCATION_FAILURE || s == CL_OUT_OF_RESOURCES || s == CL_OUT_OF_HOST_MEMORY)
}
