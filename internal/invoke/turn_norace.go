//go:build !race

package invoke

// turn is only for the race detector: the scheduler orders the goroutines on a thread.
type turn struct{}

func (*turn) take() {}
func (*turn) give() {}
