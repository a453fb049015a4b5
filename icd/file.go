package icd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes is far more than one path needs.
const maxFileBytes = 64 << 10

// readFile reads an .icd or .lay file. It always returns at least one Driver. If the file is unusable, that Driver holds the error.
func readFile(path string) []*Driver {
	raw, err := readSmallFile(path)
	if err != nil {
		return []*Driver{{Source: path, Err: err}}
	}
	text, _, err := transform.String(textunicode.BOMOverride(transform.Nop), raw)
	if err != nil || strings.ContainsRune(text, 0) {
		return []*Driver{{Source: path, Err: errors.New("the file is binary: it should hold the name of the driver's library, as one line of text")}}
	}

	var drivers []*Driver
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line = strings.TrimFunc(line, isBlank); line != "" && !strings.HasPrefix(line, "#") {
			drivers = append(drivers, &Driver{Source: path, Library: line})
		}
	}
	if drivers == nil {
		return []*Driver{{Source: path, Err: errors.New("the file names no library: write the library's name or path in it")}}
	}
	if extension := filepath.Ext(path); extension != strings.ToLower(extension) {
		drivers[0].Warnings = append(drivers[0].Warnings, "other loaders ignore this file, because its extension is not in lower case")
	}
	if strings.TrimSuffix(raw, "\n") != drivers[0].Library {
		drivers[0].Warnings = append(drivers[0].Warnings,
			"other loaders may fail on this file, because it holds more than the library's name and a line feed")
	}
	if len(drivers) > 1 {
		drivers = drivers[:2]
		drivers[1].Err = errors.New("only the first library in a file is loaded: give each driver a file of its own")
	}
	return drivers
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\ufeff' }

func readSmallFile(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(): // opening a FIFO would wait for a writer
		return "", errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(raw) > maxFileBytes {
		err = fmt.Errorf("the file is larger than %d KiB: it should hold only the name of the driver's library", maxFileBytes>>10)
	}
	return string(raw), errors.Join(err, file.Close())
}
