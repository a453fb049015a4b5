package benchmarks

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// simulatorPatience is how many times the sanitizer's time Oclgrind may take, since it would need hours for a large product.
const simulatorPatience = 25

// It times whole commands. Oclgrind runs once, and not at all on a machine with a GPU.
func BenchmarkSanitize(b *testing.B) {
	driver, works := Drivers()[0], []string{"product 256", "product 1024", "launches 10000"}
	if driver == NVIDIA {
		works = []string{"product 16384", "launches 10000"}
	}
	for _, work := range works {
		b.Run(work, func(b *testing.B) {
			f := newWork(b, driver.Path(b))
			program := append([]string{f.loop}, strings.Fields(work)...)
			under := func(name string, prefix ...string) contender {
				command := slices.Concat(prefix, program)
				f.whole(command...) // so that the driver's cache is warm
				return timed(name, func(int) { f.whole(command...) })
			}
			times := race(b, 1, under("program"), under("sanitize", f.cleat, "sanitize", "--"), under("first", f.cleat, "sanitize", "--first=3", "--"))
			if b.ReportMetric(times[1]/times[0], "times-program"); driver == NVIDIA {
				return
			}
			limit := fmt.Sprintf("%.1f", max(simulatorPatience*times[1]/1e9, 60))
			start, unit := time.Now(), "oclgrind-times-sanitize"
			switch r := Run(b, With(exec.Command("timeout", append([]string{limit}, program...)...), Only(b, Oclgrind.Path(b))...)); r.Exit {
			case 0:
			case 124:
				unit += "-at-least"
			default:
				b.Fatal(r)
			}
			b.ReportMetric(float64(time.Since(start))/times[1], unit)
		})
	}
}

// The program never waits, so the analysis of order can forget no command because it has ended. The driver is a mock.
func BenchmarkOrder(b *testing.B) {
	f := newForeign(b, mock.New(b, mock.Config{}).Path)
	tangle := Compile(b, "tangle", "-O2", "testdata/tangle.c", f.loader, "-Wl,-rpath,"+filepath.Dir(f.loader))
	for _, millions := range []int{1, 10} {
		b.Run(fmt.Sprint("millions=", millions), func(b *testing.B) {
			commands := millions * 1_000_000
			f.whole(append(f.tracing(), tangle, fmt.Sprint(commands))...)
			race(b, commands, timed("command", func(int) {
				_, peak := f.whole(f.cleat, "sanitize", f.trace)
				b.ReportMetric(peak, "MiB")
			}))
		})
	}
}
