// Package include puts the files that an OpenCL C source includes into its text, so that it builds without them.
//
// It is no preprocessor. It cannot know the macros that a device defines, so it leaves the conditions in the text,
// and includes the files of every branch. It follows macros only to find the names of files.
package include

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaxBytes is the most that a source may grow to, and maxDepth is how deeply files may include each other.
const MaxBytes, maxDepth = 64 << 20, 200

// Directive is an #include.
type Directive struct {
	From   string // the path of the file that holds it, or "" for the program's source
	Name   string
	Quoted bool // the name is in quotation marks, and not in angle brackets
}

// Key is the same for directives that lead to the same file, within one build.
func (d Directive) Key() string {
	if !d.Quoted {
		return "<" + d.Name
	}
	return d.From + "\x00" + d.Name
}

// File is what a Directive leads to.
type File struct{ Path, Text string }

// Finder looks for the file of a Directive.
type Finder func(Directive) (File, bool)

// Flatten returns a source with the files that a finder has in the place of their directives. Other directives stay.
// It takes macros, and files to put first, from the options of the build.
func Flatten(source, options string, find Finder) (string, error) {
	f := &flattener{find: find, macros: map[string]macro{}, included: map[string][]int{}}
	var first []string
	for _, o := range ParseOptions(options) {
		switch o.Flag {
		case "-D":
			name, value, hasValue := strings.Cut(o.Value, "=")
			if !hasValue {
				value = "1"
			}
			f.define(name + " " + value)
		case "-U":
			delete(f.macros, o.Value)
		case "-include":
			first = append(first, `#include "`+o.Value+"\"\n")
		}
	}
	if first != nil {
		source = strings.Join(first, "") + "#line 1\n" + source
	}
	f.add(File{Text: source})
	return f.out.String(), f.err
}

type flattener struct {
	find   Finder
	out    strings.Builder
	err    error
	macros map[string]macro
	open   []string // the paths of the files that are being added

	branches []branch
	lastID   int
	// included has, for each file with a guard, the IDs of the branches in which it was last added.
	included map[string][]int
}

func (f *flattener) add(file File) {
	f.open = append(f.open, file.Path)
	defer func() { f.open = f.open[:len(f.open)-1] }()
	directives := findDirectives(file.Text)
	guarded, copied, line := hasGuard(directives), 0, 1
	for i, d := range directives {
		switch {
		case f.err != nil:
			return
		case guarded && (i == 0 || i == len(directives)-1): // within the guard or before it, the file's content is there
		case d.word == "include":
			header, found := f.resolve(file.Path, d.rest)
			if !found {
				continue
			}
			f.write(file.Text[copied:d.start])
			line += strings.Count(file.Text[copied:d.end], "\n")
			copied = d.end
			f.addHeader(header)
			f.write(fmt.Sprintf("\n#line %d %s", line+1, lineName(file.Path)))
		case d.isOnce():
			f.write(file.Text[copied:d.start])
			line += strings.Count(file.Text[copied:d.end], "\n")
			copied = d.end
		default:
			f.follow(d)
		}
	}
	f.write(file.Text[copied:])
}

func (f *flattener) addHeader(header File) {
	header.Text = strings.TrimPrefix(header.Text, "\ufeff")
	directives := findDirectives(header.Text)
	once := slices.ContainsFunc(directives, directive.isOnce)
	if once || hasGuard(directives) {
		here := f.branchIDs()
		earlier, seen := f.included[header.Path]
		if slices.Contains(f.open, header.Path) || seen && len(earlier) <= len(here) && slices.Equal(earlier, here[:len(earlier)]) {
			return
		}
		f.included[header.Path] = here
	}
	if len(f.open) > maxDepth {
		f.err = fmt.Errorf("the source includes files more than %d deep, as far as %q", maxDepth, header.Path)
		return
	}
	if once { // in one text, the pragma has no effect
		guard := fmt.Sprintf("CLEAT_ONCE_%X", header.Path)
		f.write("#ifndef " + guard + "\n#define " + guard + "\n")
		defer f.write("\n#endif")
	}
	f.write("#line 1 " + lineName(header.Path) + "\n")
	f.add(header)
	f.write("\n") // its last line may end with a backslash
}

// lineName quotes a path for a #line directive.
func lineName(path string) string {
	if path == "" {
		return `"<source>"`
	}
	return `"` + strings.Map(func(r rune) rune {
		if r < ' ' || r == '"' || r == '\\' {
			return '/'
		}
		return r
	}, path) + `"`
}

func (f *flattener) write(text string) {
	if f.out.Len()+len(text) > MaxBytes && f.err == nil {
		f.err = fmt.Errorf("with its headers, the source is past the limit of %d MiB", MaxBytes>>20)
	}
	if f.err == nil {
		f.out.WriteString(text)
	}
}

// resolve finds the file for the text after "#include".
func (f *flattener) resolve(from, operand string) (File, bool) {
	if operand != "" && operand[0] != '"' && operand[0] != '<' {
		operand = f.expand(operand)
	}
	match := fileName().FindStringSubmatch(operand)
	if match == nil {
		return File{}, false
	}
	return f.find(Directive{From: from, Name: match[1] + match[2], Quoted: match[1] != ""})
}

var fileName = lazily(`^\s*(?:"([^"]+)"|<([^>]+)>)`)

// lazily compiles an expression when it is first needed, since every Go program on cleat links this package.
func lazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
