package mistakes_test

import (
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestFailedDrivers(t *testing.T) {
	const (
		oldLibrary  = "/lib/libstdc++.so.6: version `CXXABI_1.3.15' not found (required by /opt/libtbb.so.12)"
		noLibrary   = "libtbb.so.12: cannot open shared object file: No such file or directory"
		noDriver    = "libvendor.so: cannot open shared object file: No such file or directory"
		muslSymbol  = "Error relocating /opt/libvendor.so: newer: symbol not found"
		muslDriver  = "Error loading shared library libvendor.so: No such file or directory"
		otherFormat = "libvendor.so: wrong ELF class: ELFCLASS32"
	)
	alone := func(t testing.TB) *synthetic.Trace { return synthetic.New(t) }
	besideAnother := func(t testing.TB) *synthetic.Trace { return synthetic.New(t, synthetic.CPU) }
	usingAnother := func(t testing.TB) *synthetic.Trace { return synthetic.NewProgram(t, synthetic.CPU) }
	for _, c := range []struct {
		start       func(testing.TB) *synthetic.Trace
		reason      string
		status      int
		want, words string
	}{
		{alone, oldLibrary, 1, "error missing-dependency", "LD_PRELOAD"},
		{alone, muslSymbol, 0, "warning missing-dependency", "(-1001)"},
		{alone, muslDriver, 1, "error no-platform", "cleat doctor -- ./main"},
		{alone, otherFormat, 0, "warning no-platform", "cannot be loaded"},
		{alone, "", 0, "warning no-platform", "The library can be loaded"},
		{besideAnother, noLibrary, 0, "warning missing-dependency", `sees only "Portable"`},
		{usingAnother, oldLibrary, 0, "note missing-dependency", `sees only "Portable"`},
		{usingAnother, noDriver, 0, "note no-platform", "cannot be loaded"},
		{usingAnother, otherFormat, 0, "", ""},
	} {
		trace := c.start(t)
		trace.Note(record.DriverFailureNote, nil, synthetic.Texts{record.NameField: "libvendor.so", record.ReasonField: c.reason})
		trace.Exit(c.status)
		source := Got(report.Open(trace.Close()))
		got := ""
		for _, f := range Got(mistakes.Diagnose(source)).Findings {
			if f.Kind != "leak" {
				got += f.Severity + " " + f.Kind
				Contains(t, f.String(), "libvendor.so", c.reason, c.words)
			}
		}
		Check(t, source.Close())
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.reason, got, c.want)
		}
	}
}
