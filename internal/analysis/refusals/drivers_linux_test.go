package refusals_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/refusals"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

// onPoCL runs one of this package's C programs under cleat trace.
func onPoCL(t *testing.T, program string, flags ...string) traced.Outcome {
	return traced.Of(t, Only(t, PoCL.Path(t)), append(flags, "--", clients.Build(t, program), PoCL.Platform)...)
}

func bySite(t *testing.T, findings []finding.Finding) map[string]finding.Finding {
	found := map[string]finding.Finding{}
	for _, f := range own(findings) {
		if _, twice := found[f.Site]; twice {
			t.Errorf("a second finding at one place: %s", f)
		}
		found[f.Site] = f
	}
	return found
}

func TestEachMistakeGetsItsRuleAndItsNumbers(t *testing.T) {
	t.Parallel()
	var findings []finding.Finding
	// One report tells only 50 places apart.
	for _, groups := range []string{"launches local_memory arguments defined_types buffers transfers", "images programs options events queries shared_memory"} {
		o := traced.Of(t, Only(t, PoCL.Path(t)), "--fail-on", "warning", "--", clients.Build(t, "wrong"), PoCL.Platform, groups)
		if findings = append(findings, o.Findings...); o.Exit != 1 {
			t.Errorf("--fail-on warning: %s", o.Result)
		}
	}
	found, mark := bySite(t, findings), regexp.MustCompile(`; // ([a-z-]+): (.*)`)
	for i, line := range strings.Split(string(Got(os.ReadFile(clients.Source("wrong.c")))), "\n") {
		want, site := mark.FindStringSubmatch(line), fmt.Sprint("wrong.c:", i+1)
		if want == nil {
			continue
		}
		f := found[site]
		delete(found, site)
		if f.Rule != want[1] || f.Count != 1 || f.Severity == finding.Note && f.Kind == refusals.RefusedCall {
			t.Errorf("%s: want %s, got %+v", site, want[1], f)
			continue
		}
		Contains(t, f.String(), strings.Split(want[2], "; ")...)
	}
	for _, f := range found {
		t.Errorf("a correct line gets %s", f)
	}
}

func TestProbingGetsNotes(t *testing.T) {
	t.Parallel()
	o := onPoCL(t, "probing", "--fail-on", "warning")
	if o.IsClean(t); o.Exit != 0 {
		t.Error(o.Result)
	}
	found := bySite(t, o.Findings)
	for comment, rule := range map[string]string{
		"a type of device": "no-such-device", "a query of another vendor": "query-unsupported", "the size of an answer": "query-size",
		"smaller groups": "group-too-big", "a favourite group": "group-uneven", "larger groups": "group-too-big",
		"smaller buffers": "allocation-size", "formats": "image-format-unsupported", "polling": "profile-early", "cleaning up": "null-handle",
	} {
		if f := found[clients.Place(t, "probing.c", comment)]; f.Rule != rule {
			t.Errorf("%s: want %s, got %+v", comment, rule, f)
		}
	}
}

func TestLaterFailuresFoldUnderTheFirst(t *testing.T) {
	at := func(comment string) string { return clients.Place(t, "careless.c", comment) }
	for _, flags := range [][]string{nil, {"--summary-only", "--check"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			t.Parallel()
			found := bySite(t, onPoCL(t, "careless", flags...).Findings)
			if len(found) != 5 {
				t.Errorf("want 5 findings, got %v", found)
			}
			Contains(t, found[at("the name")].String(), `such as "fill"`, "3 later calls", at("sets no kernel")+", with CL_INVALID_KERNEL (-48) (2 times)")
			Contains(t, found[at("the size")].String(), "(int v) takes 4 bytes", "1 later call", at("lacks the argument"))
			Contains(t, found[at("the flags")].String(), at("reads no buffer"), at("waits for no read"))
			Contains(t, found[at("the range")].String(), at("unmaps nothing"))
			Contains(t, found[at("the source")].String(), "[build-failed]", "missing", "2 later calls", at("has no executable"))
		})
	}
}

func TestRunExplainsWhenAskedTo(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	run := func(program string, flags ...string) string {
		variables := append(Only(t, PoCL.Path(t)), "TMPDIR="+temporary)
		return Must(t, Cleat(t, variables, slices.Concat([]string{"run"}, flags, []string{"--", clients.Build(t, program), PoCL.Platform})...)).Stderr
	}
	Contains(t, run("careless", "--explain"), "cleat: warning: "+clients.Place(t, "careless.c", "the size"), "(int v) takes 4 bytes", "[build-failed]", "[null-handle]")
	for _, messages := range []string{run("careless"), run("probing", "--explain", "--check")} {
		if strings.Contains(messages, refusals.RefusedCall) {
			t.Errorf("want no finding:\n%s", messages)
		}
	}
	if left := Got(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("cleat has left %v", left)
	}
}
