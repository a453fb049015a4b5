// Package text formats values for a terminal.
package text

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Safe escapes control characters and invalid UTF-8, so that text from a driver or a traced program cannot control the terminal.
func Safe(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return s
	}
	quoted := strconv.Quote(s)
	return quoted[1 : len(quoted)-1]
}

// SafeLines is Safe for text of several lines, which may be indented with tabs.
func SafeLines(s string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(s), "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// Bytes formats a size in binary units.
func Bytes(n uint64) string {
	return scaled(float64(n), 1024, "B", "KiB", "MiB", "GiB", "TiB")
}

// Duration formats a time with three significant digits.
func Duration(d time.Duration) string { return scaled(float64(d), 1000, "ns", "µs", "ms", "s") }

func scaled(value, step float64, units ...string) string {
	i := 0
	for ; value >= step && i < len(units)-1; i++ {
		value /= step
	}
	decimals := 0
	switch {
	case i > 0 && value < 10:
		decimals = 2
	case i > 0 && value < 100:
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, value, units[i])
}

// Count puts a number before a noun, in the singular or the plural.
func Count[N int | uint64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s") || strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func columnWidths(rows [][]string) (widths []int) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	return widths
}

// Table lays out rows, with the first column aligned left and the others aligned right.
func Table(rows [][]string) string {
	widths := columnWidths(rows)
	var out strings.Builder
	for _, row := range rows {
		line := fmt.Sprintf("%-*s", widths[0], row[0])
		for i, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[i+1], cell)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

var plainWord = regexp.MustCompile(`^[\w./:,+@-]+$`)

// ShellWord quotes text so that it can be pasted into a shell as one word.
func ShellWord(s string) string {
	switch {
	case plainWord.MatchString(s):
		return s
	case Safe(s) != s:
		return "$'" + strings.ReplaceAll(Safe(s), "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// BeforeNUL returns the C string at the start of data.
func BeforeNUL(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}
