package replay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// Report is the result of a replay. Its JSON is documented in docs/replay.md.
type Report struct {
	Findings []finding.Finding `json:"findings"`
	Warnings []string          `json:"warnings,omitempty"`
	Device   *DeviceName       `json:"device,omitempty"`
	Compare  *DeviceName       `json:"compare,omitempty"`

	Launches          uint64 `json:"launches"`
	LaunchesDiffering uint64 `json:"launches_differing"`
	// Reads were compared with the capture. The others lack their data, or the program may have changed it before it was captured.
	Reads          uint64 `json:"reads"`
	ReadsDiffering uint64 `json:"reads_differing"`
	ReadsUnchecked uint64 `json:"reads_unchecked"`
	BytesRead      uint64 `json:"bytes_read"`

	Launch *LaunchReport `json:"launch,omitempty"`
}

// DeviceName names a device.
type DeviceName struct {
	Name     string `json:"name"`
	Platform string `json:"platform"`
}

func describeDevice(p *player) *DeviceName { return &DeviceName{p.Name, p.Platform} }

func (n *DeviceName) String() string { return fmt.Sprintf("%q of %q", n.Name, n.Platform) }

// LaunchReport is about the one launch that was studied.
type LaunchReport struct {
	Name         string        `json:"name"`
	Site         string        `json:"site,omitempty"`
	Global       []uint64      `json:"global"`
	CapturedTime time.Duration `json:"captured_ns,omitempty"` // with --device-time
	Runs         []*Timing     `json:"runs"`
	Tuning       []*Timing     `json:"tuning,omitempty"` // the fastest with equal output first
}

// Timing is a launch that was repeated in one way.
type Timing struct {
	Label   string        `json:"label,omitempty"` // original, unchanged or changed
	Device  *DeviceName   `json:"device"`
	Local   []uint64      `json:"local"` // nil if the driver chose it
	Repeats int           `json:"repeats"`
	Median  time.Duration `json:"median_ns"`
	Min     time.Duration `json:"min_ns"`
	Max     time.Duration `json:"max_ns"`
	Equal   bool          `json:"equal"`
	Failure string        `json:"failure,omitempty"`
}

// Failed reports whether there is an error or a warning.
func (r *Report) Failed() bool { return anyIsSerious(r.Findings) }

func anyIsSerious(findings []finding.Finding) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity != finding.Note })
}

func writeFindings(page *text.Page, warnings []string, findings []finding.Finding) {
	for _, warning := range warnings {
		page.Line("note: %s", warning)
	}
	for _, f := range findings {
		page.WriteString(f.String() + "\n\n")
	}
}

func (r *Report) String() string {
	var page text.Page
	writeFindings(&page, r.Warnings, r.Findings)
	switch launches := text.Count(r.Launches, "launch"); {
	case r.Launch != nil:
		r.Launch.write(&page)
	case r.Device == nil || r.Launches+r.Reads == 0 && r.Failed():
		page.Line("Nothing was replayed.")
	case r.Compare != nil && *r.Compare == *r.Device:
		page.Line("Compared %s in two instances of %s: %s.", launches, r.Device, verdict(r.LaunchesDiffering, r.Launches, "all outputs are equal"))
	case r.Compare != nil:
		page.Line("Compared %s on %s with %s: %s.", launches, r.Device, r.Compare, verdict(r.LaunchesDiffering, r.Launches, "all outputs are equal"))
	case r.Reads == 0:
		page.Line("Replayed %s on %s. No read could be checked against the capture.", launches, r.Device)
	default:
		page.Line("Replayed %s on %s.", launches, r.Device)
		page.Line("Checked %s (%s) against the capture: %s.", text.Count(r.Reads, "read"), text.Bytes(r.BytesRead), verdict(r.ReadsDiffering, r.Reads, "all match"))
	}
	if r.ReadsUnchecked > 0 {
		page.Line("%s could not be checked, because the program did not wait for the data, or may have changed it first.", text.Count(r.ReadsUnchecked, "more read"))
	}
	return page.String()
}

func verdict(differing, of uint64, ifNone string) string {
	if differing == 0 {
		return ifNone
	}
	return fmt.Sprintf("%d of %d did not match", differing, of)
}

func (l *LaunchReport) write(page *text.Page) {
	if l.Site == "" {
		page.Line("%s, with the global size %s", l.Name, formatSize(l.Global))
	} else {
		page.Line("%s at %s, with the global size %s", l.Name, l.Site, formatSize(l.Global))
	}
	if l.CapturedTime > 0 {
		page.Line("In the capture it took %s.", text.Duration(l.CapturedTime))
	}
	if l.Runs == nil {
		return
	}
	columns := []string{"local size", "runs", "median", "min", "max", "of original", "output"}
	rows := [][]string{append([]string{"", "device"}, columns...)}
	for _, r := range l.Runs {
		rows = append(rows, append([]string{r.Label, text.Safe(r.Device.Name)}, r.cells(l.Runs[0])...))
	}
	page.WriteString("\n" + text.Table(rows))
	if l.Tuning == nil {
		return
	}
	rows = [][]string{columns}
	for _, r := range l.Tuning {
		rows = append(rows, r.cells(l.Runs[0]))
	}
	page.WriteString("\n" + text.Table(rows))
	if best := l.Tuning[0]; best.Equal {
		page.Line("\nThe fastest local size with equal output on %s is %s.", best.Device, formatSize(best.Local))
	}
}

func (r *Timing) cells(original *Timing) []string {
	if r.Failure != "" {
		return []string{formatSize(r.Local), "", "", "", "", "", "fails"}
	}
	output := "equal"
	if !r.Equal {
		output = "differs"
	}
	return []string{formatSize(r.Local), strconv.Itoa(r.Repeats), text.Duration(r.Median), text.Duration(r.Min), text.Duration(r.Max),
		text.Significant(float64(max(r.Median, 1)) / float64(max(original.Median, 1))), output}
}

// formatSize writes a work size as --local takes it.
func formatSize(sides []uint64) string {
	if sides == nil {
		return "auto"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(sides), "[]"), " ", "x")
}

// ParseLocalSize reads "16x8". For "auto" it returns no sides.
func ParseLocalSize(size string) (sides []uint64, err error) {
	lower := strings.ToLower(strings.TrimSpace(size))
	if lower == "auto" || lower == "null" {
		return nil, nil
	}
	for part := range strings.SplitSeq(strings.NewReplacer(",", "x", "×", "x").Replace(lower), "x") {
		side, err := strconv.ParseUint(strings.TrimSpace(part), 10, 32)
		if sides = append(sides, side); err != nil || side == 0 || len(sides) > 3 {
			return nil, fmt.Errorf("%q is no local size: write up to three numbers, as in 64 or 16x8, or auto to let the driver choose", size)
		}
	}
	return sides, nil
}
