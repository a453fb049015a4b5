package text

import (
	"fmt"
	"strings"
)

// Page builds text for a terminal, line by line.
type Page struct{ strings.Builder }

// Line adds a formatted line. Control characters are escaped, since the values may come from a driver or a file.
func (p *Page) Line(format string, args ...any) {
	p.WriteString(strings.TrimRight(Safe(fmt.Sprintf(format, args...)), " ") + "\n")
}

// Groups collects names under keys. Its zero value is ready to use.
type Groups struct {
	// Keys are in the order in which they were first added.
	Keys  []string
	Names map[string][]string
}

// Add appends a name to the group of a key.
func (g *Groups) Add(key, name string) {
	if g.Names == nil {
		g.Names = map[string][]string{}
	}
	if g.Names[key] == nil {
		g.Keys = append(g.Keys, key)
	}
	g.Names[key] = append(g.Names[key], name)
}

// Joined returns the names of a group, separated by commas.
func (g *Groups) Joined(key string) string { return strings.Join(g.Names[key], ", ") }
