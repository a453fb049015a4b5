package include

import (
	"errors"
	"slices"
	"strings"
)

// directive is a line that begins with #.
type directive struct {
	start, end int    // in the text, without the line feed
	word, rest string // "define" and "N 4", without comments
}

func (d directive) isOnce() bool { return d.word == "pragma" && d.rest == "once" }

// findDirectives skips comments and literals, and joins continued lines.
func findDirectives(text string) (found []directive) {
	for at := 0; at < len(text); at++ {
		start := at
		var line string
		line, at = logicalLine(text, at)
		if rest, ok := strings.CutPrefix(line, "#"); ok {
			rest = strings.TrimSpace(rest)
			word := rest[:len(rest)-len(strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz_"))]
			found = append(found, directive{start, at, word, strings.TrimSpace(rest[len(word):])})
		} else if line != "" && (found == nil || found[len(found)-1].word != code) {
			found = append(found, directive{word: code})
		}
	}
	return found
}

// code is the word of an entry that stands for the lines between directives.
const code = "\x00"

// logicalLine returns the line that begins at an offset, without its comments and outer blanks, and the offset of its line feed.
func logicalLine(text string, at int) (line string, end int) {
	var kept []byte
	var quote byte // that opened the literal, or '/' in a comment that runs to the end of the line
	for ; at < len(text) && text[at] != '\n'; at++ {
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, "\\\n"):
			at++
		case strings.HasPrefix(rest, "\\\r\n"):
			at += 2
		case quote == '/':
		case quote != 0:
			if kept = append(kept, rest[0]); rest[0] == '\\' && len(rest) > 1 {
				kept, at = append(kept, rest[1]), at+1
			} else if rest[0] == quote {
				quote = 0
			}
		case strings.HasPrefix(rest, "//"):
			quote = '/'
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			kept, at = append(kept, ' '), min(at+len(comment)+3, len(text)-1)
		default:
			if kept = append(kept, rest[0]); rest[0] == '"' || rest[0] == '\'' {
				quote = rest[0]
			}
		}
	}
	return strings.TrimSpace(string(kept)), min(at, len(text))
}

// hasGuard reports whether all of a file lies within "#ifndef NAME", "#define NAME" and "#endif".
func hasGuard(all []directive) bool {
	if len(all) < 3 || all[0].word != "ifndef" || all[1].word != "define" || !strings.HasPrefix(all[1].rest+" ", all[0].rest+" ") {
		return false
	}
	depth := 0
	for i, d := range all {
		switch {
		case strings.HasPrefix(d.word, "if"):
			depth++
		case strings.HasPrefix(d.word, "el") && depth == 1:
			return false
		case d.word == "endif":
			if depth--; depth == 0 {
				return i == len(all)-1
			}
		}
	}
	return false
}

// branch is a part of a conditional.
type branch struct {
	id          int
	skipped     bool // its condition is known to be false
	earlierTook bool // it, or an earlier branch of the conditional, is known to be taken
}

func (f *flattener) branchIDs() (ids []int) {
	for _, b := range f.branches {
		ids = append(ids, b.id)
	}
	return ids
}

// follow keeps track of conditionals and macros.
func (f *flattener) follow(d directive) {
	last := len(f.branches) - 1
	switch {
	case strings.HasPrefix(d.word, "if") && last >= 10*maxDepth:
		f.err = errTooDeep
	case strings.HasPrefix(d.word, "if"):
		f.branches = append(f.branches, f.newBranch(d, false))
	case strings.HasPrefix(d.word, "el") && last >= 0:
		f.branches[last] = f.newBranch(d, f.branches[last].earlierTook)
	case d.word == "endif" && last >= 0:
		f.branches = f.branches[:last]
	case f.isSkipping():
	case d.word == "define":
		f.define(d.rest)
	case d.word == "undef":
		delete(f.macros, d.rest)
	}
}

func (f *flattener) isSkipping() bool {
	return slices.ContainsFunc(f.branches, func(b branch) bool { return b.skipped })
}

func (f *flattener) newBranch(d directive, earlierTook bool) branch {
	f.lastID++
	holds, known := f.evaluate(d)
	return branch{id: f.lastID, skipped: earlierTook || known && !holds, earlierTook: earlierTook || known && holds}
}

var (
	errTooDeep    = errors.New("the source nests its conditionals too deeply")
	testsOneMacro = lazily(`^(!?)\s*defined\s*\(?\s*(\w+)\s*\)?$`)
	compares      = lazily(`^\s*(\d+)\s*(?:(==|!=)\s*(\d+)\s*)?$`)
	mayBeBuiltIn  = lazily(`^(_|cl_|CL_|CLK_|FP_|FLT_|DBL_|M_)`)
)

// evaluate decides the simple conditions by which programs choose among headers.
func (f *flattener) evaluate(d directive) (holds, known bool) {
	name, negated := d.rest, strings.HasSuffix(d.word, "ndef")
	if match := testsOneMacro().FindStringSubmatch(d.rest); match != nil {
		name, negated = match[2], match[1] != ""
	} else if !strings.HasSuffix(d.word, "def") {
		switch match := compares().FindStringSubmatch(f.expand(d.rest)); {
		case match == nil:
			return false, false
		case match[2] == "":
			return match[1] != "0", true
		default:
			return (match[1] == match[3]) == (match[2] == "=="), true
		}
	}
	_, defined := f.macros[name]
	return defined != negated, defined || !mayBeBuiltIn().MatchString(name)
}
