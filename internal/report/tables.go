package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/text"
)

// Table is a part of a summary, with its cells formatted. Names are as the program gave them, and not escaped.
type Table struct {
	Title   string
	Heading []string
	Rows    [][]string
}

// Tables returns the tables that have rows, the most important first.
func (s *Summary) Tables() []Table {
	return slices.DeleteFunc([]Table{s.functions(), s.failures(), s.kernels(), s.transfers()}, func(t Table) bool { return t.Rows == nil })
}

// String lays the table out for a terminal.
func (t Table) String() string {
	rows := [][]string{t.Heading}
	for _, row := range t.Rows {
		rows = append(rows, append([]string{text.Safe(row[0])}, row[1:]...))
	}
	return text.Table(rows)
}

func table[T any](title string, items []T, heading []string, row func(T) []string) Table {
	t := Table{Title: title, Heading: heading}
	for _, item := range items {
		t.Rows = append(t.Rows, row(item))
	}
	return t
}

func (s *Summary) functions() Table {
	return table("Functions", s.Functions, []string{"function", "calls", "errors", "total", "mean"}, func(f *Function) []string {
		return []string{f.Name, fmt.Sprint(f.Count), fmt.Sprint(f.Errors), text.Duration(f.Total), text.Duration(f.Total / time.Duration(f.Count))}
	})
}

func (s *Summary) failures() Table {
	var rows [][]string
	for _, f := range s.Functions {
		for _, status := range slices.Sorted(maps.Keys(f.Statuses)) {
			rows = append(rows, []string{f.Name + ": " + status, fmt.Sprint(f.Statuses[status])})
		}
	}
	return table("Errors", rows, []string{"error", "calls"}, func(row []string) []string { return row })
}

func (s *Summary) kernels() Table {
	return table("Kernels", s.Kernels, []string{"kernel", "launches"}, func(k *Kernel) []string {
		return []string{k.Name, fmt.Sprint(k.Count)}
	})
}

func (s *Summary) transfers() Table {
	return table("Transfers", s.Transfers, []string{"transfer", "calls", "bytes"}, func(t *Transfer) []string {
		return []string{t.Direction, fmt.Sprint(t.Count), text.Bytes(t.Bytes)}
	})
}
