package cl

import (
	"bytes"
	"unsafe"

	"github.com/cleat-cl/cleat/loader"
)

// query is a clGet*Info call that lacks only its buffer.
type query func(size loader.Size, value unsafe.Pointer, sizeRet *loader.Size) error

func queryValue[T any](ask query) (value T, err error) {
	err = ask(unsafe.Sizeof(value), unsafe.Pointer(&value), nil)
	return value, err
}

func querySlice[T any](ask query) ([]T, error) {
	var size loader.Size
	if err := ask(0, nil, &size); err != nil || size == 0 {
		return nil, err
	}
	unit := unsafe.Sizeof(*new(T))
	values := make([]T, (size+unit-1)/unit)
	if err := ask(size, unsafe.Pointer(&values[0]), nil); err != nil {
		return nil, err
	}
	return values[:size/unit], nil
}

func queryText(ask query) (string, error) {
	text, err := querySlice[byte](ask)
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(bytes.TrimSpace(text)), err
}
