package kernelgen

import (
	"go/token"
	"go/types"
	"strings"
	"unicode"
)

// exported turns max_depth and MAX_DEPTH into MaxDepth.
func exported(name string) string {
	var out []rune
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if name == strings.ToUpper(name) {
			word = strings.ToLower(word)
		}
		letters := []rune(word)
		letters[0] = unicode.ToUpper(letters[0])
		out = append(out, letters...)
	}
	if !token.IsExported(string(out)) {
		return "X" + string(out)
	}
	return string(out)
}

// parameterName turns max_depth into maxDepth. It avoids Go's own names, which the types of later parameters may need.
func parameterName(name string) string {
	letters := []rune(exported(name))
	letters[0] = unicode.ToLower(letters[0])
	if name = string(letters); token.IsKeyword(name) || types.Universe.Lookup(name) != nil {
		name += "_"
	}
	return name
}

// scope is the names that are taken.
type scope map[string]bool

// take returns a name with as many underscores after it as make it unique, both alone and with some prefixes or suffixes in a pattern such as "%Async".
func (s scope) take(name string, patterns ...string) string {
	forms := []string{name}
	for _, pattern := range patterns {
		forms = append(forms, strings.Replace(pattern, "%", name, 1))
	}
	for _, form := range forms {
		if s[form] {
			return s.take(name+"_", patterns...)
		}
	}
	for _, form := range forms {
		s[form] = true
	}
	return name
}
