package main

import "strings"

// overlay holds the lines of each section of overlay.txt, split into words.
type overlay map[string][][]string

func parseOverlay(text string) overlay {
	sections := overlay{}
	section := ""
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		lines := sections[section]
		switch {
		case len(words) == 0 || strings.HasPrefix(words[0], "#"):
		case strings.HasPrefix(line, "["):
			section = strings.Trim(words[0], "[]")
		case strings.HasPrefix(line, " ") && len(lines) > 0:
			lines[len(lines)-1] = append(lines[len(lines)-1], words...)
		default:
			sections[section] = append(lines, words)
		}
	}
	return sections
}

// lookup returns the rest of the first line of a section that starts with name and then the given words.
func (o overlay) lookup(section, name string, words ...string) []string {
	for _, line := range o[section] {
		rest := line[1:]
		if strings.Contains(","+line[0]+",", ","+name+",") && strings.HasPrefix(strings.Join(rest, " "), strings.Join(words, " ")) {
			return rest[len(words):]
		}
	}
	return nil
}
