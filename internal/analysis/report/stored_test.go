package report_test

import (
	"encoding/json"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/collect"
)

// It was made by cleat trace --summary-only --device-time, of "speed profile image rebuild=2 dawdle=5" from the tests of the command.
const releasedTotals = "testdata/v1-totals.trace"

func summarizeFiles(t testing.TB, paths ...string) *report.Summary {
	source := Got(report.Open(paths...))
	s := Got(report.Summarize(source))
	Check(t, source.Close())
	return s
}

func TestReleasedTotalsOpenWhole(t *testing.T) {
	s := summarizeFiles(t, releasedTotals)
	wantRows(t, s, "Kernels", "spin|3 sizes|25|259 µs|10.4 µs|205 µs", "|1|5|219 µs|43.9 µs|205 µs", "|16|10|26.9 µs|2.69 µs|11.3 µs", "|256|10|13.1 µs|1.31 µs|6.69 µs")
	wantRows(t, s, "Devices", "pthread-haswell-AMD EPYC|31|14.1 ms|313 ms|4%|8.00 MiB")
	wantRows(t, s, "Transfers", "write|4.00 MiB|6|24.0 MiB|13.8 ms|1.82|device")
	Contains(t, s.Text(true), "speed.c:18", "[rebuild]", "[device-idle]", "clWaitForEvents               20   756 µs  27.9 µs   191 µs   191 µs")
}

// Totals have a checksum, so only a file that was made for it can hold such values.
func FuzzTotals(f *testing.F) {
	random, whole := rand.New(rand.NewPCG(5, 6)), string(Got(summarizeFiles(f, releasedTotals).Totals()))
	values := regexp.MustCompile(`:(-?\d+|"[^"]*"|\{[^{}]*\})`)
	for range 300 {
		f.Add(values.ReplaceAllStringFunc(whole, func(value string) string {
			if random.IntN(10) > 0 {
				return value
			}
			odd := map[byte][]string{'"': {`""`, `"\u001b[2J"`}, '{': {"null", "{}"}}[value[1]]
			if odd == nil {
				odd = []string{"0", "1", "9223372036854775807"}
			}
			return ":" + odd[random.IntN(len(odd))]
		}))
	}
	path := filepath.Join(f.TempDir(), "t")
	f.Fuzz(func(t *testing.T, totals string) {
		c := Got(collect.StartAs(path, collect.Plan{OnlyTotals: true}))
		Check(t, c.WriteTotals([]byte(totals)))
		Check(t, c.Finish())
		s := summarizeFiles(t, path, path, releasedTotals)
		d := report.Compare(summarizeFiles(t, path), s)
		if text := s.Text(true) + s.String() + d.String(); strings.Contains(text, "\x1b") {
			t.Errorf("%q is not safe for a terminal", text)
		}
		Got(json.Marshal(s))
		Got(json.Marshal(d))
	})
}
