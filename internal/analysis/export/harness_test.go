package export

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const µs = time.Microsecond

func open(t testing.TB, paths ...string) *report.Source {
	s := Got(report.Open(paths...))
	t.Cleanup(func() { Check(t, s.Close()) })
	return s
}

func exported(t testing.TB, write func(io.Writer, *report.Source) error, paths ...string) []byte {
	var out bytes.Buffer
	Check(t, write(&out, open(t, paths...)))
	return out.Bytes()
}
