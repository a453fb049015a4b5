package lineup

import (
	"slices"
	"strings"
)

// Matches reports whether a selector, in any letter case, names a device of a kind at a position such as 1:0.
// Any text but a kind, a position or "all" is looked for in the names.
func Matches(selector, kind, position string, names ...string) bool {
	selector = strings.ToLower(strings.TrimSpace(selector))
	switch {
	case slices.Contains([]string{"gpu", "cpu", "accelerator", "custom"}, selector):
		return strings.EqualFold(selector, kind)
	case strings.Contains(selector, ":") && strings.Trim(selector, "0123456789:") == "":
		return selector == position
	}
	return selector == "all" || slices.ContainsFunc(names, func(name string) bool { return strings.Contains(strings.ToLower(name), selector) })
}
