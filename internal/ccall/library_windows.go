package ccall

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// OpenLibrary opens a library by path, and then finds its dependencies beside it. A bare name is
// looked for beside the program and in the system's directory, but never in the working directory.
func OpenLibrary(name string) (Library, error) {
	search := uintptr(windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if path, err := filepath.Abs(name); err == nil && filepath.Base(name) != name {
		name, search = path, windows.LOAD_WITH_ALTERED_SEARCH_PATH
	}
	handle, err := windows.LoadLibraryEx(name, 0, search)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return Library(handle), nil
}

// Symbol returns the address of one of the library's exports, or 0.
func (l Library) Symbol(name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(l), name)
	return address
}

// Path returns the file that the system chose.
func (l Library) Path() string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	n, _ := windows.GetModuleFileName(windows.Handle(l), &path[0], uint32(len(path)))
	return windows.UTF16ToString(path[:n])
}

// Preloaded returns 0, since Windows preloads no libraries.
func Preloaded(string) uintptr { return 0 }
