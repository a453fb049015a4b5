package reproducer

import (
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/replay"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/element"
)

func TestTextFromACaptureStaysText(t *testing.T) {
	const hostile = "../x\"); harm(); /* */ ??/\n#error harm\r\nfunc harm() {} `\xff\u2028\\"
	x := &replay.Extract{
		Launch: device.Launch{Kernel: hostile, Global: []uint64{1}, Arguments: []device.Argument{{Value: []byte(hostile)}}},
		Name:   hostile, Site: hostile, Trouble: hostile, Device: replay.DeviceName{Name: hostile},
		Program:    device.Program{Units: []device.Unit{{Source: hostile, Options: hostile}, {Source: hostile}}, LinkOptions: hostile},
		Parameters: []device.Parameter{{Name: hostile, Type: hostile}}, Types: []*element.Type{{Name: hostile}},
	}
	directory := t.TempDir()
	for _, language := range []Language{C, Go} {
		for _, path := range testenv.Got(Write(directory, language, x, element.Default)) {
			if filepath.Dir(path) != directory {
				t.Errorf("it has written %s", path)
			}
		}
	}
	if file := testenv.Got(parser.ParseFile(token.NewFileSet(), filepath.Join(directory, "main.go"), nil, 0)); len(file.Decls) != 9 || strings.Count(string(testenv.Got(os.ReadFile(directory+"/main.go"))), `\"); harm();`) != 4 {
		t.Errorf("main.go has %d declarations", len(file.Decls))
	}
	testenv.Must(t, exec.Command(testenv.Program(t, "gcc"), "-trigraphs", "-Wall", "-Werror", "-fsyntax-only", filepath.Join(directory, "main.c")))
}
