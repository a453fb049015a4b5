package include_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/include"
)

var headers = map[string]string{
	"plain.h":        "plain __LINE__",
	"guarded.h":      "// a comment\n#ifndef GUARDED\n#define GUARDED\n#include \"lib/circle.h\"\nguarded\n#endif /* GUARDED */\n",
	"once.h":         "\ufeff#pragma once\r\nonce __LINE__\r\n",
	"continued.h":    "#define LAST last\n",
	"lib/circle.h":   "#ifndef CIRCLE\n#define CIRCLE\n#include \"../guarded.h\"\n#include \"plain.h\"\n#endif\n",
	"lib/plain.h":    "the plain of lib",
	"my lib/space.h": "space",
}

// gcc's preprocessor must make the same of a source with its headers as of the flattened one without them.
func TestFlattenedSourceMeansTheSame(t *testing.T) {
	directory := t.TempDir()
	for name, text := range headers {
		Check(t, os.MkdirAll(filepath.Join(directory, filepath.Dir(name)), 0o700))
		Write(t, directory, name, text)
	}
	preprocess := func(t *testing.T, in, source string, options ...string) string {
		cmd := exec.Command(Program(t, "gcc"), append(options, "-E", "-P", "-nostdinc", "-w", "-")...)
		cmd.Dir, cmd.Stdin = in, strings.NewReader(source)
		return strings.Join(strings.Fields(Must(t, cmd).Stdout), " ")
	}
	for name, c := range map[string]struct{ source, options string }{
		"twice":               {"#include \"plain.h\"\n__LINE__\n  #  include <plain.h> // again\n__LINE__", "-I ."},
		"guards and a circle": {"#include \"guarded.h\"\n#include \"lib/circle.h\"\n#include \"guarded.h\"", ""},
		"once":                {"#include \"once.h\"\r\n#include \"lib/../once.h\"\r\n__LINE__", ""},
		"in a dead branch":    {"#if __DEVICE\n#include \"once.h\"\n#include \"guarded.h\"\n#endif\n#include \"once.h\"\n#include \"guarded.h\"", ""},
		"absent and dead":     {"#ifdef _WIN32\n#include <windows.h>\n#endif\nrest", ""},
		"in comments":         {"/*\n#include \"plain.h\"\n*/ a // \\\n#include \"plain.h\"\n\"/*\"\n#include /* here */ \\\n \"plain.h\"\n__LINE__", ""},
		"through macros":      {"#include M2S(WHERE/plain.h)\n#include NAME", "-DWHERE=lib -D XM2S(x)=#x -D M2S(x)=XM2S(x) -DNAME=<once.h> -I."},
		"pasted":              {"#define S(x) #x\n#define T(x) S(x)\n#define J(a, b) a ## b\n#include T(J(pl, ain).h)", ""},
		"chosen by a macro":   {"#if MODE == 2\n#define H \"once.h\"\n#elif defined(OTHER)\n#define H \"guarded.h\"\n#else\n#define H \"plain.h\"\n#endif\n#include H", "-DMODE=2"},
		"a space":             {"#include <space.h>", `-I "my lib"`},
		"put first":           {"LAST __LINE__", "-include continued.h"},
	} {
		t.Run(name, func(t *testing.T) {
			words := func(options string) (all []string) {
				for _, o := range include.ParseOptions(options) {
					all = append(all, o.Flag+o.Value)
				}
				return all
			}
			flat := Got(include.Flatten(c.source, c.options, include.OnDisk(directory, c.options)))
			if want, got := preprocess(t, directory, c.source, words(c.options)...), preprocess(t, t.TempDir(), flat, words(include.WithoutFiles(c.options))...); got != want || got == "" {
				t.Errorf("want %q, got %q, from:\n%s", want, got, flat)
			}
		})
	}
}

func TestGrowthIsBounded(t *testing.T) {
	doubling := func(guard string) include.Finder {
		return func(d include.Directive) (include.File, bool) {
			next := fmt.Sprintf("#include \"%sx\"\n", d.Name)
			return include.File{Path: d.Name, Text: guard + strings.Repeat("/", 4096) + "\n" + next + next}, len(d.Name) < 60
		}
	}
	_, err := include.Flatten(`#include "x"`, "", doubling(""))
	Fails(t, err, nil, "past the limit of 64 MiB")
	if flat := Got(include.Flatten(`#include "x"`, "", doubling("#pragma once\n"))); len(flat) > 1<<20 {
		t.Errorf("60 guarded files take %d bytes", len(flat))
	}
	_, err = include.Flatten(`#include "x"`, "", func(include.Directive) (include.File, bool) {
		return include.File{Path: "x", Text: `#include "x"`}, true
	})
	Fails(t, err, nil, "more than 200 deep")
}

func TestTextWithoutFilesStaysAsItIs(t *testing.T) {
	parts := []string{"#", "include ", "define ", "if ", "ifndef ", "else", "endif", "A", "B(", "x", ")", ",", "##", " ", "\n", "\n#", "\\", "\r", "\"", "'", "/*", "*/", "//", "<", ">", "A A A A"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var source string
		for range random.IntN(60) {
			source += parts[random.IntN(len(parts))]
		}
		if flat, err := include.Flatten(source, "", func(include.Directive) (include.File, bool) { return include.File{}, false }); flat != source || err != nil {
			t.Fatalf("%q becomes %q: %v", source, flat, err)
		}
	}
}
