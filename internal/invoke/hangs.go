package invoke

import (
	"os"

	"github.com/cleat-cl/cleat/internal/base/environ"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/hang"
)

// watchForHangs tells of this process's waits that are blocked on a user event,
// unless an outer recording or cleat trace does that.
func (r *recorder) watchForHangs() (stop func()) {
	if r.outer != nil || environ.Get(record.AppendVariable) != "" {
		return func() {}
	}
	return (&hang.Watcher{Out: os.Stderr, Patience: hang.Patience, PID: os.Getpid()}).Watch(r.collector)
}
