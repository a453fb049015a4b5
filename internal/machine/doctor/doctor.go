// Package doctor finds the faults of an OpenCL installation, and gives a fix for each.
// It loads drivers and loaders only in the child processes of package inventory, which are called probes.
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
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// Options say what to examine, and how.
type Options struct {
	inventory.Options
	// Program is a program or shared library whose view of OpenCL is wanted too, or "".
	Program string
	// Root stands in for / where hardware, the distribution and vendors' directories are looked up. It is for tests.
	Root string
}

// Diagnosis is the result of cleat doctor, and defines its JSON.
type Diagnosis struct {
	Findings  []finding.Finding    `json:"findings"`
	Searched  []string             `json:"searched"`
	Platforms []inventory.Platform `json:"platforms"`
	loaderReport
}

func (d *Diagnosis) count(severity string) (n int) {
	for _, f := range d.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Failed reports whether any finding is an error.
func (d *Diagnosis) Failed() bool { return d.count(finding.Error) > 0 }

// exam holds the state of one run of Examine.
type exam struct {
	Diagnosis
	system
	prober  *inventory.Prober
	drivers []driver
}

// Examine probes every driver and loader, and then reports what is wrong.
func Examine(ctx context.Context, options Options) (*Diagnosis, error) {
	prober, err := inventory.NewProber(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	set := icd.Find()
	located := inventory.Locate(set)
	e := &exam{Diagnosis: Diagnosis{Findings: []finding.Finding{}, Searched: set.Searched}, prober: prober}
	for _, d := range located {
		e.drivers = append(e.drivers, driver{d})
	}
	if err := e.readSystem(set, options); err != nil {
		return nil, err
	}

	var loaders sync.WaitGroup
	loaders.Go(e.probeLoaders)
	prober.ProbeEach(located, inventory.RunKernels)
	conflicts := e.findConflicts()
	e.tryInProgram()
	loaders.Wait()
	if err := prober.Close(); err != nil {
		return nil, err
	}
	e.Platforms = inventory.PlatformsOf(located)

	for _, d := range e.drivers {
		e.checkFile(d)
		e.checkDriver(d)
	}
	e.reportConflicts(conflicts)
	e.checkSystem()
	worstFirst := []string{finding.Error, finding.Warning, finding.Note}
	slices.SortStableFunc(e.Findings, func(a, b finding.Finding) int {
		return cmp.Compare(slices.Index(worstFirst, a.Severity), slices.Index(worstFirst, b.Severity))
	})
	return &e.Diagnosis, nil
}

// report adds a finding. Its fix is a shell command, or a shell comment where no command can help.
func (e *exam) report(kind, severity, fix, format string, args ...any) {
	e.Findings = append(e.Findings, finding.Finding{Kind: kind, Severity: severity, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (e *exam) hasDevice() bool {
	return slices.ContainsFunc(e.Platforms, inventory.Platform.HasDevice)
}

// pick chooses between two severities or wordings.
func pick(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// evidence formats the last lines of a quotation, to be appended to a message. It returns "" for an empty one.
func evidence(heading, quotation string) string {
	const maxLines = 8
	quotation = strings.TrimSpace(quotation)
	if quotation == "" {
		return ""
	}
	lines := strings.Split(quotation, "\n")
	if len(lines) == 1 {
		return "\n  " + heading + ": " + quotation
	}
	return "\n  " + heading + ":\n    " + strings.Join(lines[max(0, len(lines)-maxLines):], "\n    ")
}
