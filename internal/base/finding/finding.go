// Package finding defines what cleat tells a user about a program, a device or an installation.
package finding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
)

// The severities, worst first.
const (
	Error   = "error"
	Warning = "warning"
	Note    = "note"
)

// Rank is higher for a worse severity.
func Rank(severity string) int { return slices.Index([]string{Note, Warning, Error}, severity) }

// Finding is something that the user should know.
type Finding struct {
	Kind     string `json:"kind"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Fix      string `json:"fix"`
	// Site is the place of the call in the program, as in the headline: "blur.c:88", if that is known.
	Site string `json:"site,omitempty"`
	// Stack has the user's own frames of that call, from the site outwards, if they were recorded.
	Stack []string `json:"stack,omitempty"`
	// Count is how many calls the finding stands for. It is 0 if the finding is not about calls.
	Count int `json:"count,omitempty"`
	// Rule is the stable name of the rule that was broken. It is empty if the cause is unknown.
	Rule string `json:"rule,omitempty"`
}

// Callers returns a line about the first few functions that led to the site, or "".
func (f Finding) Callers() string {
	const shown = 5
	if len(f.Stack) < 2 {
		return ""
	}
	line := "called from " + strings.Join(f.Stack[1:min(len(f.Stack), 1+shown)], ", from ")
	if len(f.Stack) > 1+shown {
		line += ", ..."
	}
	return line
}

// String formats the finding for a terminal: a headline, indented details, and the fix.
func (f Finding) String() string {
	headline, details, more := strings.Cut(text.SafeLines(f.Message), "\n")
	if more {
		details = strings.ReplaceAll("\n"+details, "\n", "\n  ")
	}
	if callers := f.Callers(); callers != "" {
		details += "\n  " + text.Safe(callers)
	}
	return fmt.Sprintf("%s: %s [%s]%s\n  fix: %s", f.Severity, headline, f.Kind, details, strings.ReplaceAll(text.SafeLines(f.Fix), "\n", "\n       "))
}
