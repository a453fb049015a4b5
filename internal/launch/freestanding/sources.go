//go:build linux

package freestanding

import (
	"crypto/sha256"
	"fmt"
	"os"
	"reflect"
	"strings"
)

// hashSources returns a hash of the files that an image of the roots is made from: those of the roots' packages,
// of this package, and of all that they import apart from the standard library.
func hashSources(arch string, roots []string) (string, error) {
	const eachFile = `{{if not .Standard}}{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .SFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .HFiles}}{{$.Dir}}/{{.}}
{{end}}{{end}}`
	args := []string{"list", "-deps", "-f", eachFile, reflect.TypeFor[Image]().PkgPath()}
	for _, root := range roots {
		pkg, _ := splitSymbol(root)
		args = append(args, pkg)
	}
	paths, err := runGo(arch, args...)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for path := range strings.SplitSeq(paths, "\n") {
		source, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		sum.Write(source)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}
