//go:build linux

package cleat_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testenv"
)

func TestImportsPointDownTheDesignsTable(t *testing.T) {
	const module = "github.com/cleat-cl/cleat/"
	level := map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| (`.*`) \\|").FindAllStringSubmatch(string(Got(os.ReadFile("docs/design.md"))), -1) {
		for name := range strings.SplitSeq(row[1], ", ") {
			level[module+strings.Trim(name, "`")] = i + 1
		}
	}
	listing := Must(t, exec.Command(Program(t, "go"), "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/cleat")).Stdout
	for line := range strings.Lines(listing) {
		names := slices.DeleteFunc(strings.Fields(line), func(name string) bool { return !strings.HasPrefix(name, module) })
		if !strings.HasPrefix(line, module) {
			continue
		} else if level[names[0]] == 0 {
			t.Errorf("the table lacks %s", names[0])
		}
		for _, imported := range names[1:] {
			if level[imported] <= level[names[0]] {
				t.Errorf("%s imports %s", names[0], imported)
			}
		}
	}
}
