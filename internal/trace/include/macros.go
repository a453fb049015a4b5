package include

import (
	"slices"
	"strings"
)

type macro struct {
	parameters []string // nil unless it is like a function
	body       string
}

var (
	definition = lazily(`(?s)^(\w+)(\([^)]*\))?(.*)$`)
	token      = lazily(`"[^"]*"|\w+|\s+|##|\S`)
	word       = lazily(`\w+`)
)

func (f *flattener) define(text string) {
	match := definition().FindStringSubmatch(text)
	if match == nil {
		return
	}
	m := macro{body: strings.TrimSpace(match[3])}
	if match[2] != "" {
		m.parameters = append([]string{}, word().FindAllString(match[2], -1)...)
	}
	f.macros[match[1]] = m
}

// maxWork bounds the bytes that one expansion handles. The name of a file needs far fewer.
const maxWork = 1 << 14

// expand replaces the macros in a line.
func (f *flattener) expand(line string) string {
	e := expansion{macros: f.macros, work: maxWork}
	return e.of(line, nil)
}

type expansion struct {
	macros map[string]macro
	work   int // that is left
}

// of leaves alone the macros that are being expanded, as C does.
func (e *expansion) of(text string, active []string) string {
	if e.work -= len(text) + 1; e.work < 0 {
		return ""
	}
	var out strings.Builder
	for tokens := token().FindAllString(text, -1); len(tokens) > 0; {
		name := tokens[0]
		tokens = tokens[1:]
		m, defined := e.macros[name]
		var arguments []string
		if defined = defined && !slices.Contains(active, name); defined && m.parameters != nil {
			arguments, tokens = splitArguments(tokens)
			defined = arguments != nil
		}
		if defined {
			name = e.of(e.substitute(m, arguments, active), append(active[:len(active):len(active)], name))
		}
		out.WriteString(name)
	}
	return out.String()
}

// splitArguments takes a list in parentheses from the start of some tokens. It returns nil if there is none.
func splitArguments(tokens []string) (arguments, rest []string) {
	depth, current := 0, ""
	for i, t := range tokens {
		switch {
		case depth == 0 && t == "(":
			depth++
		case depth == 0 && strings.TrimSpace(t) == "":
		case depth == 0:
			return nil, tokens
		case depth == 1 && (t == "," || t == ")"):
			if arguments, current = append(arguments, strings.TrimSpace(current)), ""; t == ")" {
				return arguments, tokens[i+1:]
			}
		default:
			depth += strings.Count(t, "(") - strings.Count(t, ")")
			current += t
		}
	}
	return nil, tokens
}

var pasting = lazily(`\s*##\s*`)

func (e *expansion) substitute(m macro, arguments, active []string) string {
	if e.work -= len(m.body); e.work < 0 {
		return ""
	}
	tokens := token().FindAllString(pasting().ReplaceAllString(strings.ReplaceAll(m.body, "# ", "#"), "##"), -1)
	var out strings.Builder
	for i, t := range tokens {
		is := func(j int, operator string) bool { return j >= 0 && j < len(tokens) && tokens[j] == operator }
		switch n := slices.Index(m.parameters, t); {
		case t == "#" || t == "##":
		case n < 0 || n >= len(arguments):
			out.WriteString(t)
		case is(i-1, "#"):
			out.WriteString(`"` + arguments[n] + `"`)
		case is(i-1, "##") || is(i+1, "##"):
			out.WriteString(arguments[n])
		default:
			out.WriteString(e.of(arguments[n], active))
		}
		if out.Len() > maxWork {
			return ""
		}
	}
	return out.String()
}
