package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/include"
)

// Table is a part of a summary, with its cells formatted. Names are as the program gave them, and not escaped.
type Table struct {
	Title   string
	Heading []string
	Rows    []Row
}

// Row is a row of a Table, with those that break it down.
type Row struct {
	Cells []string
	Under [][]string
	Find  Find

	weights [2]int64 // decide which rows a terminal shows, where the heaviest do not come first
}

// Find selects the calls and commands that a row or a finding is about. What is empty selects any.
type Find struct {
	Function  string `json:"function,omitempty"`
	Status    string `json:"status,omitempty"`
	Kernel    string `json:"kernel,omitempty"`
	Direction string `json:"direction,omitempty"`
	Site      string `json:"site,omitempty"`
	Region    string `json:"region,omitempty"`
}

// Tables returns the tables that have rows, the most important first. A tilde marks an estimate.
func (s *Summary) Tables() []Table {
	return withRows(s.failureTable(), s.deviceTable(), s.regionTable(), s.kernelTable(), s.transferTable(), s.buildTable(), s.functionTable())
}

func withRows(tables ...Table) []Table {
	return slices.DeleteFunc(tables, func(t Table) bool { return len(t.Rows) == 0 })
}

// table makes a row of each item, and leaves out the columns that are empty.
func table[T any](title string, items []T, heading []string, row func(T) Row) Table {
	t := Table{Title: title, Heading: heading}
	var all []*[]string
	for _, item := range items {
		t.Rows = append(t.Rows, row(item))
	}
	for i := range t.Rows {
		all = append(all, &t.Rows[i].Cells)
		for j := range t.Rows[i].Under {
			all = append(all, &t.Rows[i].Under[j])
		}
	}
	for column := len(heading) - 1; column > 0; column-- {
		if !slices.ContainsFunc(all, func(cells *[]string) bool { return (*cells)[column] != "" }) {
			for _, cells := range append(all, &t.Heading) {
				*cells = slices.Delete(*cells, column, column+1)
			}
		}
	}
	return t
}

func cells(all ...string) Row { return Row{Cells: all} }

func (r Row) finding(f Find) Row {
	r.Find = f
	return r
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
		Find
		calls uint64
	}
	var failures []failure
	for _, f := range s.Functions {
		for _, status := range slices.Sorted(maps.Keys(f.Statuses)) {
			failures = append(failures, failure{Find{Function: f.Name, Status: status}, f.Statuses[status]})
		}
	}
	heaviestFirst(failures, func(f failure) int64 { return int64(f.calls) })
	return table("Errors", failures, []string{"error", "calls"}, func(f failure) Row {
		return cells(f.Function+": "+f.Status, fmt.Sprint(f.calls)).finding(f.Find)
	})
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
	return table("Devices", s.Devices, []string{"device", "where", "commands", "busy", "idle", "load", "peak memory"}, func(d *DeviceUse) Row {
		busy := time.Duration(nanos(d.Busy))
		return cells(d.Name, when(names[d.Name] > 1, d.where()), fmt.Sprint(d.Commands), measured(d.Busy, d.Estimated), measured(d.Idle, d.Estimated),
			when(d.Busy != nil, percent(busy, busy+time.Duration(nanos(d.Idle)), d.Estimated)), when(d.PeakBytes > 0, text.Bytes(d.PeakBytes)))
	})
}

func sides(size []uint64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(size), "[]"), " ", "x")
}

func workSize(global, local []uint64) string {
	return cmp.Or(sides(global), others) + when(local != nil, " / "+sides(local))
}

func (s *Summary) regionTable() Table {
	return table("Regions", s.Regions, []string{"region", "count", "host time", "in calls", "launches", "device time"}, func(r *Region) Row {
		return cells(strings.Join(r.Path, " > "), fmt.Sprint(r.Count), text.Duration(r.Host), text.Duration(r.InCalls), when(r.Launches > 0, fmt.Sprint(r.Launches)),
			measured(r.Device, r.Estimated)).finding(Find{Region: r.Name})
	})
}

// variants tells kernels of one name apart: by the options that not all of them have, or else by their programs.
func (s *Summary) variants() map[*Kernel]string {
	byName, labels := map[string][]*Kernel{}, map[*Kernel]string{}
	for _, k := range s.Kernels {
		byName[k.Name] = append(byName[k.Name], k)
	}
	for _, kernels := range byName {
		users, labelled := map[string]int{}, map[string]int{}
		for _, k := range kernels {
			for _, o := range slices.Compact(slices.Sorted(slices.Values(optionsOf(k)))) {
				users[o]++
			}
		}
		for _, k := range kernels {
			labels[k] = strings.Join(slices.DeleteFunc(optionsOf(k), func(o string) bool { return users[o] == len(kernels) }), " ")
			labelled[labels[k]]++
		}
		for _, k := range kernels {
			if labelled[labels[k]] > 1 || labels[k] == "" && len(kernels) > 1 {
				labels[k] = strings.TrimSpace(labels[k] + " " + programName("", k.Program))
			}
		}
	}
	return labels
}

func optionsOf(k *Kernel) (words []string) {
	for _, o := range include.ParseOptions(k.Options) {
		words = append(words, o.Text)
	}
	return words
}

// kernelTable has a row for each kernel. If that has several work sizes, the row is their total.
func (s *Summary) kernelTable() Table {
	several, variants := len(s.deviceNames()) > 1, s.variants()
	return table("Kernels", s.Kernels, []string{"kernel", "built with", "device", "work size", "launches", "device time", "mean", "max"}, func(k *Kernel) Row {
		row, longest := Row{Find: Find{Kernel: k.Name}}, (*time.Duration)(nil)
		for _, r := range k.Sizes {
			row.Under = append(row.Under, []string{"", "", when(several, r.DeviceName), workSize(r.Global, r.Local), fmt.Sprint(r.Count),
				measured(r.Device, r.Estimated), measured(r.Mean, false), measured(r.Longest, false)})
			if r.Longest != nil && nanos(r.Longest) >= nanos(longest) {
				longest = r.Longest
			}
		}
		row.Cells = []string{"", "", "", text.Count(len(k.Sizes), "size"), fmt.Sprint(k.Count), measured(k.Device, k.Estimated),
			when(k.Device != nil, text.Duration(scale(time.Duration(nanos(k.Device)), 1, k.Count))), measured(longest, false)}
		if len(row.Under) == 1 {
			row.Cells, row.Under = row.Under[0], nil
		}
		row.Cells[0], row.Cells[1] = k.Name, variants[k]
		return row
	})
}

// transferTable is sorted by direction and size.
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
	order := []string{"write", "read", "copy", "fill", "map", others}
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(slices.Index(order, a.direction)-slices.Index(order, b.direction), cmp.Compare(a.Smallest, b.Smallest))
	})
	several := len(s.deviceNames()) > 1
	t := table("Transfers", rows, []string{"transfer", "device", "size", "calls", "bytes", "time", "GB/s", "clock"}, func(r row) Row {
		rate := ""
		if r.GBPerSecond != nil {
			rate = text.Significant(*r.GBPerSecond)
		}
		return cells(r.direction, when(several, r.Device), sizeRange(r.Smallest, r.Largest), fmt.Sprint(r.Count), text.Bytes(r.Bytes),
			measured(r.Time, r.Estimated), rate, r.Clock).finding(Find{Direction: r.direction})
	})
	for i, r := range rows {
		t.Rows[i].weights = [2]int64{nanos(r.Time), int64(r.Bytes)}
	}
	return t
}

func (s *Summary) buildTable() Table {
	several := len(s.deviceNames()) > 1
	return table("Builds", s.Builds, []string{"program of", "device", "options", "built at", "builds", "time"}, func(b *Build) Row {
		return cells(programName(b.Kernel, b.Source), when(several, b.Device), b.Options, b.Site, fmt.Sprint(b.Count), text.Duration(b.Total)).finding(Find{Function: b.Function, Site: b.Site})
	})
}

func (s *Summary) functionTable() Table {
	return table("Functions", s.Functions, []string{"function", "calls", "errors", "total", "median", "p99", "max"}, func(f *Function) Row {
		return cells(f.Name, fmt.Sprint(f.Count), when(f.Errors > 0, fmt.Sprint(f.Errors)),
			text.Duration(f.Total), text.Duration(f.Median), text.Duration(f.P99), text.Duration(f.Longest)).finding(Find{Function: f.Name})
	})
}
