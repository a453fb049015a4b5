package text

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Significant formats a positive number with at least three significant digits, and no exponent.
func Significant(x float64) string {
	return strconv.FormatFloat(x, 'f', min(max(2-int(math.Floor(math.Log10(x))), 0), 9), 64)
}

// Rate formats a rate that is given in GB/s.
func Rate(gbPerSecond float64) string {
	return scaled(gbPerSecond*1e9, 1000, "B/s", "kB/s", "MB/s", "GB/s")
}

// minCellWidth is the width below which Narrow shortens nothing. Any number fits in it, so only names are shortened.
const minCellWidth = 14

// Narrow cuts the middle out of the widest cells, until a Table of the rows fits the width.
// It reports whether it changed any.
func Narrow(rows [][]string, width int) (changed bool) {
	widths := columnWidths(rows)
	excess := 2*(len(widths)-1) - width
	for i, w := range widths {
		widths[i] = min(w, width)
		excess += widths[i]
	}
	for ; excess > 0 && slices.Max(widths) > minCellWidth; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for _, row := range rows {
		for i, cell := range row {
			if utf8.RuneCountInString(cell) > widths[i] {
				runes, end := []rune(cell), widths[i]/3
				row[i], changed = string(runes[:widths[i]-end-1])+"…"+string(runes[len(runes)-end:]), true
			}
		}
	}
	return changed
}
