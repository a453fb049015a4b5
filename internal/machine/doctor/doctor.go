package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/finding"
)

// Diagnosis is what cleat doctor says. Its JSON is that command's.
type Diagnosis struct {
	Findings  []finding.Finding `json:"findings"`
	Searched  []string          `json:"searched"`
	Platforms []Platform        `json:"platforms"`
	linkage
}

// The severities, worst first.
const (
	failure = "error"
	warning = "warning"
	note    = "note"
)

var severities = []string{failure, warning, note}

func severity(serious bool, then, otherwise string) string {
	if serious {
		return then
	}
	return otherwise
}

func (d *Diagnosis) count(severity string) (n int) {
	for _, f := range d.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Failed reports whether a finding is an error.
func (d *Diagnosis) Failed() bool { return d.count(failure) > 0 }

// exam is a diagnosis in the making.
type exam struct {
	Diagnosis
	*prober
	drivers []*driver
	surroundings
}

// Examine diagnoses the installation and, unless it is "", what a program would see of it.
func Examine(ctx context.Context, options Options, program string) (*Diagnosis, error) {
	p, err := newProber(ctx, options)
	if err != nil {
		return nil, err
	}
	set := icd.Find()
	e := &exam{Diagnosis: Diagnosis{Findings: []finding.Finding{}, Searched: set.Searched}, prober: p, drivers: survey(set)}
	if err := e.lookAround(set, program); err != nil {
		return nil, err
	}

	var loaders sync.WaitGroup
	loaders.Go(e.probeLoaders)
	p.probeAlone(e.drivers, runKernels)
	clashes := e.probeTogether()
	loaders.Wait()
	if err := p.close(); err != nil {
		return nil, err
	}
	e.Platforms = platformsOf(e.drivers)

	for _, d := range e.drivers {
		e.checkFile(d)
		e.checkDriver(d)
	}
	e.reportClashes(clashes)
	e.checkSystem()
	slices.SortStableFunc(e.Findings, func(a, b finding.Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
	return &e.Diagnosis, nil
}

// find adds a finding. Its fix is a command for a shell.
func (e *exam) find(kind, severity, fix, format string, args ...any) {
	e.Findings = append(e.Findings, finding.Finding{Kind: kind, Severity: severity, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (e *exam) hasDevice() bool { return slices.ContainsFunc(e.Platforms, Platform.hasDevice) }

// quoteLines sets the last lines of some evidence under a message.
func quoteLines(heading, evidence string) string {
	const most = 8
	if evidence = strings.TrimSpace(evidence); evidence == "" {
		return ""
	}
	lines := strings.Split(evidence, "\n")
	if len(lines) == 1 {
		return "\n  " + heading + ": " + evidence
	}
	return "\n  " + heading + ":\n    " + strings.Join(lines[max(0, len(lines)-most):], "\n    ")
}
