package cl

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/cleat-cl/cleat/loader"
)

// checkPlain returns an error if the bytes of a Go type would not mean the same to a device.
func checkPlain(t reflect.Type) error {
	switch kind := t.Kind(); {
	case t.Size() == 0:
		return fmt.Errorf("%s has no size", t)
	case kind == reflect.Int || kind == reflect.Uint || kind == reflect.Uintptr:
		return fmt.Errorf("the size of Go's %s is not that of OpenCL's int: use int32 or int64, or uint32 or uint64", kind)
	case kind == reflect.Bool:
		return errors.New("OpenCL's bool has no fixed size: use uint8 or int32")
	case kind == reflect.Array:
		return checkPlain(t.Elem())
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if err := checkPlain(field.Type); err != nil && field.Type.Size() > 0 {
				return fmt.Errorf("in its field %s, %w", field.Name, err)
			}
		}
	case holdsPointers(t):
		return fmt.Errorf("%s holds a pointer into Go's memory, which a device cannot follow: put the data in a Buffer", t)
	}
	return nil
}

func holdsPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return holdsPointers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if holdsPointers(field.Type) {
				return true
			}
		}
		return false
	}
	return t.Kind() > reflect.Complex128
}

// elementsOf checks that n elements of a type can be made on a context's device, and returns the size of one.
func elementsOf[T any](c *Context, n int) (int, error) {
	t, d := reflect.TypeFor[T](), c.devices[0]
	if err := checkPlain(t); err != nil {
		return 0, fmt.Errorf("cl: a device's memory cannot hold %s: %w", t, err)
	}
	if n <= 0 || uint64(n) > d.memory/uint64(t.Size()) {
		err := fmt.Errorf("cl: %d elements of %d bytes are impossible on %q, which has %d bytes: %w", n, t.Size(), d, d.memory, loader.CL_INVALID_BUFFER_SIZE)
		if n > 0 {
			err = tooLarge{err}
		}
		return 0, err
	}
	return int(t.Size()), nil
}
