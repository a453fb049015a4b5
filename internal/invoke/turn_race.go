//go:build race

package invoke

import "sync/atomic"

// turn shows the race detector that goroutines take turns on a thread.
type turn struct{ flag atomic.Bool }

func (t *turn) take() { t.flag.Load() }
func (t *turn) give() { t.flag.Store(true) }
