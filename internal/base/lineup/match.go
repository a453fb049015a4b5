package lineup

import (
	"slices"
	"strings"
)

// Matches reports whether a selector matches a device, given the device's type, position and names.
// A selector is a type such as "gpu", a position such as "1:0", "all", or a part of one of the names. Letter case is ignored.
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
