// Package clc reads the declarations of an OpenCL C source: its kernels, types and constants. It needs no driver.
package clc

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"modernc.org/cc/v4"

	"github.com/cleat-cl/cleat/internal/trace/include"
)

// File is what a source declares, in its order.
type File struct {
	Kernels   []Kernel
	Types     []*Type // the structs and enums that are declared outside functions
	Constants []Constant
}

// Place is a line of a source.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Kernel is a kernel that is defined.
type Kernel struct {
	Name       string
	Place      Place
	Parameters []Parameter
}

// Parameter is one of a kernel's.
type Parameter struct {
	Name    string
	Type    *Type
	IsLocal bool // it points to local memory
}

// Constant is a macro, an enumerator or a constant variable whose value is a number.
type Constant struct {
	Name  string
	Place Place
	Value string // as Go writes it
}

// maxExpansion is many times what the largest real kernels need. A few lines of macros can otherwise take hours.
const maxExpansion = 1 << 26

// Parse takes a source that holds its headers, as include.Flatten returns it, and the options of its build. An error begins with its file and line.
func Parse(name, source, options string) (_ *File, err error) {
	defer func() {
		if trouble := recover(); trouble != nil { // the parser gives up that way on some input
			err = fmt.Errorf("%s: the C parser cannot read it: %.200v", name, trouble)
		}
	}()
	if err := checkNesting(name, source); err != nil {
		return nil, err
	}
	abi, err := cc.NewABI("linux", "amd64")
	if err != nil {
		return nil, err
	}
	abi.Types = maps.Clone(abi.Types)
	abi.Types[cc.Float16] = cc.AbiType{Size: 2, Align: 2, FieldAlign: 2}
	config := &cc.Config{ABI: abi, ABILayout: true, Header: true, FS: fstest.MapFS{}, FSOnly: true, ExpansionLimit: maxExpansion, IgnoreStaticAssert: true}
	var packings [][]cc.Token
	config.PragmaHandler = func(tokens []cc.Token) error {
		if mentions(tokens, "pack") {
			packings = append(packings, slices.Clone(tokens))
		}
		return nil
	}
	syntax, err := cc.Parse(config, []cc.Source{{Name: preludeFile, Value: prelude() + laterKeywords(source)}, {Name: optionsFile, Value: definitions(options)}, {Name: name, Value: source + "\n"}})
	if err != nil {
		return nil, firstOf(err)
	}
	config.EvalAllMacros, config.PragmaHandler = true, nil
	tree, err := cc.Translate(config, []cc.Source{{Name: name, Value: outline(syntax, packings)}})
	if err != nil {
		return nil, firstOf(err)
	}
	r := &reader{structs: map[*cc.Field]*Type{}, enums: map[*cc.Enumerator]*Type{}}
	r.readMacros(tree)
	for unit := tree.TranslationUnit; unit != nil; unit = unit.TranslationUnit {
		r.read(unit.ExternalDeclaration)
	}
	return &r.File, nil
}

// checkNesting guards the parser's stack, whose overflow could not be recovered from.
func checkNesting(name, source string) error {
	const limit = 10_000
	depth := 0
	for i := range len(source) {
		switch source[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > limit {
			return fmt.Errorf("%s: brackets are nested past the limit of %d", name, limit)
		}
	}
	return nil
}

var parsersOwnPlace = regexp.MustCompile(`\s*\(\w+\.go:\d+:.*$`)

func firstOf(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(parsersOwnPlace.ReplaceAllString(line, ""))
}

func definitions(options string) string {
	var text strings.Builder
	for _, o := range include.ParseOptions(options) {
		name, value, hasValue := strings.Cut(o.Value, "=")
		if bare, _, _ := strings.Cut(name, "("); o.Flag == "-D" || o.Flag == "-U" {
			fmt.Fprintf(&text, "#undef %s\n", bare)
		}
		if !hasValue {
			value = "1"
		}
		if o.Flag == "-D" {
			fmt.Fprintf(&text, "#define %s %s\n", name, value)
		}
	}
	return text.String() + "\n"
}

type reader struct {
	File
	// The parser copies a type to qualify it, but the copies share their first member.
	structs map[*cc.Field]*Type
	enums   map[*cc.Enumerator]*Type
}

func placeOf(n cc.Node) Place { return Place{n.Position().Filename, n.Position().Line} }

func (r *reader) readMacros(tree *cc.AST) {
	macros := slices.SortedFunc(maps.Values(tree.Macros), func(a, b *cc.Macro) int { return cmp.Compare(a.Position().Offset, b.Position().Offset) })
	for _, m := range macros {
		if place := placeOf(m); !m.IsFnLike && place.File != preludeFile && !strings.HasPrefix(m.Name.SrcStr(), "__") {
			r.addConstant(m.Name.SrcStr(), place, m.Value())
		}
	}
}

func (r *reader) addConstant(name string, place Place, value cc.Value) {
	if text := literal(value); text != "" {
		r.Constants = append(r.Constants, Constant{name, place, text})
	}
}
