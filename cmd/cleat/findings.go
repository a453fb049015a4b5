package main

import "github.com/cleat-cl/cleat/internal/report"

// diagnosed totals traces, and adds what is wrong with their calls.
func diagnosed(s *report.Source, more ...report.Analysis) (*report.Summary, error) {
	return report.Summarize(s, more...)
}
