package kernelgen

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// asComment returns lines of Go. No line of the user's can become a directive.
func asComment(lines []string) string {
	var out strings.Builder
	for _, line := range lines {
		if line = text.Safe(strings.ReplaceAll(line, "\t", " ")); strings.HasPrefix(line, "+build") {
			line = `\` + line
		}
		out.WriteString("// " + line + "\n")
	}
	return out.String()
}

// doc returns a summary, followed by the source's own comment as a paragraph.
func doc(summary string, own []string) string {
	if own == nil {
		return asComment([]string{summary})
	}
	return asComment(append([]string{summary, ""}, own...))
}

func undecorated(lines []string) (plain []string) {
	for _, line := range lines {
		line = strings.TrimSpace(strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(line), "*/"), "*"))
		if line = strings.TrimSpace(strings.TrimLeft(line, "/*!<")); line != "" || plain != nil {
			plain = append(plain, line)
		}
	}
	for len(plain) > 0 && plain[len(plain)-1] == "" {
		plain = plain[:len(plain)-1]
	}
	return plain
}

func (f *files) before(p clc.Place) []string {
	lines := f.lines[p.File]
	return lines[:min(max(p.Line-1, 0), len(lines))]
}

// commentEnding returns the comment in the last of some lines, if they hold nothing else.
func commentEnding(lines []string) []string {
	start := len(lines)
	for start > 0 && strings.HasPrefix(strings.TrimSpace(lines[start-1]), "//") {
		start--
	}
	if start > 0 && start == len(lines) && strings.HasSuffix(strings.TrimSpace(lines[start-1]), "*/") {
		for start--; start > 0 && !strings.Contains(lines[start], "/*"); {
			start--
		}
		if !strings.HasPrefix(strings.TrimSpace(lines[start]), "/*") {
			return nil
		}
	}
	return undecorated(lines[start:])
}

// above returns the comment over a declaration, whose attributes and qualifiers may take lines before its place.
func (f *files) above(p clc.Place) []string {
	lines := f.before(p)
	for len(lines) > 0 {
		last := strings.TrimSpace(lines[len(lines)-1])
		if last == "" || strings.ContainsAny(last, "/;{}#") {
			break
		}
		lines = lines[:len(lines)-1]
	}
	return commentEnding(lines)
}

// beside returns the comment of a field or a constant: that at the end of its line, or else that over it.
func (f *files) beside(p clc.Place) []string {
	if lines := f.lines[p.File]; p.Line >= 1 && p.Line <= len(lines) {
		line := lines[p.Line-1]
		starts := slices.DeleteFunc([]int{strings.Index(line, "//"), strings.Index(line, "/*")}, func(i int) bool { return i < 0 })
		if strings.Contains(line, "{") { // a comment there is the whole type's
			return nil
		} else if len(starts) > 0 {
			comment, _, _ := strings.Cut(line[slices.Min(starts):], "*/")
			return undecorated([]string{comment})
		}
	}
	return commentEnding(f.before(p))
}
