package doctor

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"
)

// withContent maps a file of any size into memory, and passes its bytes to use. If that fails, it passes none.
func withContent(path string, use func([]byte)) {
	var content []byte
	if file, err := os.Open(path); err == nil {
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil {
			content, _ = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
			defer func() { _ = unix.Munmap(content) }()
		}
	}
	use(content)
}

// stringsAround returns the first few C strings in a binary file that contain a text.
func stringsAround(content []byte, text string) (found []string) {
	const longest, most = unix.PathMax, 16
	for at := 0; len(found) < most; {
		i := bytes.Index(content[at:], []byte(text))
		if i < 0 {
			break
		}
		at += i
		before := content[max(0, at-longest):at]
		start := at - len(before) + bytes.LastIndexFunc(before, func(r rune) bool { return r < ' ' }) + 1
		found = append(found, unix.ByteSliceToString(content[start:min(at+longest, len(content))]))
		at += len(text)
	}
	return found
}
