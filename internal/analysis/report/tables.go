package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/base/text"
)

// Table is a part of a summary, with its cells formatted. Names are as the program gave them, and not escaped.
type Table struct {
	Title   string
	Heading []string
	Rows    [][]string
}

// Tables returns the tables that have rows, the most important first. A tilde marks an estimate.
func (s *Summary) Tables() []Table {
	return withRows(s.failureTable(), s.deviceTable(), s.kernelTable(), s.transferTable(), s.buildTable(), s.functionTable())
}

func withRows(tables ...Table) []Table {
	return slices.DeleteFunc(tables, func(t Table) bool { return len(t.Rows) == 0 })
}

// table leaves out the columns that are empty.
func table[T any](title string, items []T, heading []string, row func(T) []string) Table {
	t := Table{Title: title, Heading: heading}
	for _, item := range items {
		t.Rows = append(t.Rows, row(item))
	}
	for column := len(heading) - 1; column > 0; column-- {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[column] != "" }) {
			t.Heading = slices.Delete(t.Heading, column, column+1)
			for i, row := range t.Rows {
				t.Rows[i] = slices.Delete(row, column, column+1)
			}
		}
	}
	return t
}

func when(condition bool, cell string) string {
	if condition {
		return cell
	}
	return ""
}

func measured(d *time.Duration, estimated bool) string {
	if d == nil {
		return ""
	}
	return when(estimated, "~") + text.Duration(*d)
}

func percent(part, whole time.Duration, estimated bool) string {
	return fmt.Sprintf("%s%.0f%%", when(estimated, "~"), 100*float64(part)/float64(max(whole, 1)))
}

func sizeRange(smallest, largest uint64) string {
	from, to := text.Bytes(smallest), text.Bytes(largest)
	return when(from != to, from+" to ") + to
}

func (s *Summary) failureTable() Table {
	type failure struct {
		name  string
		calls uint64
	}
	var failures []failure
	for _, f := range s.Functions {
		for _, status := range slices.Sorted(maps.Keys(f.Statuses)) {
			failures = append(failures, failure{f.Name + ": " + status, f.Statuses[status]})
		}
	}
	heaviestFirst(failures, func(f failure) int64 { return int64(f.calls) })
	return table("Errors", failures, []string{"error", "calls"}, func(f failure) []string { return []string{f.name, fmt.Sprint(f.calls)} })
}

// deviceNames counts the devices in use that have each name.
func (s *Summary) deviceNames() map[string]int {
	names := map[string]int{}
	for _, d := range s.Devices {
		names[d.Name]++
	}
	return names
}

func (s *Summary) deviceTable() Table {
	names := s.deviceNames()
	return table("Devices", s.Devices, []string{"device", "where", "commands", "busy", "idle", "load", "peak memory"}, func(d *DeviceUse) []string {
		busy := time.Duration(nanos(d.Busy))
		return []string{d.Name, when(names[d.Name] > 1, d.where()), fmt.Sprint(d.Commands), measured(d.Busy, d.Estimated), measured(d.Idle, d.Estimated),
			when(d.Busy != nil, percent(busy, busy+time.Duration(nanos(d.Idle)), d.Estimated)), when(d.PeakBytes > 0, text.Bytes(d.PeakBytes))}
	})
}

func (k *KernelSize) workSize() string {
	sides := func(size []uint64) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(size), "[]"), " ", "x") }
	return cmp.Or(sides(k.Global), others) + when(k.Local != nil, " / "+sides(k.Local))
}

func (s *Summary) kernelTable() Table {
	type row struct {
		name string
		*KernelSize
	}
	var rows []row
	for _, k := range s.Kernels {
		for _, size := range k.Sizes {
			rows = append(rows, row{k.Name, size})
		}
	}
	heaviestFirst(rows, func(r row) int64 { return nanos(r.Device) }, func(r row) int64 { return int64(r.Count) })
	several := len(s.deviceNames()) > 1
	return table("Kernels", rows, []string{"kernel", "device", "work size", "launches", "device time", "mean", "max"}, func(r row) []string {
		return []string{r.name, when(several, r.DeviceName), r.workSize(), fmt.Sprint(r.Count), measured(r.Device, r.Estimated), measured(r.Mean, false), measured(r.Longest, false)}
	})
}

func (s *Summary) transferTable() Table {
	type row struct {
		direction string
		*TransferSize
	}
	var rows []row
	for _, t := range s.Transfers {
		for _, size := range t.Sizes {
			rows = append(rows, row{t.Direction, size})
		}
	}
	heaviestFirst(rows, func(r row) int64 { return nanos(r.Time) }, func(r row) int64 { return int64(r.Bytes) })
	several := len(s.deviceNames()) > 1
	return table("Transfers", rows, []string{"transfer", "device", "size", "calls", "bytes", "time", "GB/s", "clock"}, func(r row) []string {
		rate := ""
		if r.GBPerSecond != nil {
			rate = text.Significant(*r.GBPerSecond)
		}
		return []string{r.direction, when(several, r.Device), sizeRange(r.Smallest, r.Largest), fmt.Sprint(r.Count), text.Bytes(r.Bytes), measured(r.Time, r.Estimated), rate, r.Clock}
	})
}

func (s *Summary) buildTable() Table {
	several := len(s.deviceNames()) > 1
	return table("Builds", s.Builds, []string{"program of", "device", "options", "built at", "builds", "time"}, func(b *Build) []string {
		return []string{programName(b.Kernel, b.Source), when(several, b.Device), b.Options, b.Site, fmt.Sprint(b.Count), text.Duration(b.Total)}
	})
}

func (s *Summary) functionTable() Table {
	return table("Functions", s.Functions, []string{"function", "calls", "errors", "total", "median", "p99", "max"}, func(f *Function) []string {
		return []string{f.Name, fmt.Sprint(f.Count), when(f.Errors > 0, fmt.Sprint(f.Errors)),
			text.Duration(f.Total), text.Duration(f.Median), text.Duration(f.P99), text.Duration(f.Longest)}
	})
}
