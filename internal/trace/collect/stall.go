package collect

import (
	"time"

	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// OldestOpenCall returns how long the oldest call has been open, among the living threads that have recorded
// nothing since it was last asked. It is 0 if there is no such call. It is cheap enough to ask every second.
func (c *Collector) OldestOpenCall() (age time.Duration) {
	c.finishing.Lock()
	defer c.finishing.Unlock()
	if c.stopping.Load() {
		return 0
	}
	if c.stalls == nil {
		stalls, err := tracefile.NewStallFinder(content{c.file})
		if err != nil {
			return 0 // Finish reports what is wrong with the file
		}
		c.stalls = stalls
	}
	now := c.file.Snapshot()
	for _, call := range c.stalls.Stalled() {
		if call.Thread == 0 || ThreadExists(call.Thread) {
			age = max(age, c.stalls.Age(call, now))
		}
	}
	return age
}
