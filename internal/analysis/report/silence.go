package report

import "github.com/cleat-cl/cleat/internal/base/finding"

func nothingTraced(s *Source) finding.Finding {
	f := finding.Finding{Kind: "nothing-traced", Severity: finding.Warning, Message: "no OpenCL call was seen", Fix: "check that the program uses OpenCL in this run"}
	for _, in := range s.inputs {
		for _, run := range in.Runs {
			if run.Reason != "" {
				f.Message, f.Fix = f.Message+": "+run.Reason, run.Fix
				return f
			}
		}
	}
	return f
}
