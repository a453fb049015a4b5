package collect

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Destination returns the absolute path of the finished trace.
func (c *Collector) Destination() string { return c.destination }

// Finish stops collecting. If no other process is still recording, it puts a copy without rings at
// the destination. The trace is readable whatever Finish returns, unless someone else has damaged it.
func (c *Collector) Finish() error {
	c.finishing.Lock()
	defer c.finishing.Unlock()
	defer c.close()
	var err error
	if c.stopping.Store(true); c.done != nil {
		c.file.WakeCollector()
		err = <-c.done
	}
	alone := c.file.Seize()
	if !c.file.BecomeCollector() { // whoever is will finish the trace
		return c.describeLosses()
	}
	c.GatherTallies()
	compacted := alone && err == nil && c.isWorthCompacting()
	if compacted {
		err = c.compact()
		compacted = err == nil
	}
	if c.file.IsCut() {
		err = fmt.Errorf("%q was cut or overwritten while it was recorded", c.path)
	} else if err != nil {
		err = fmt.Errorf("%q could not be compressed: %w", c.destination, err)
	}
	if c.file.IsLive() {
		err = errors.Join(err, c.deliver(alone, compacted))
	}
	return errors.Join(err, c.describeLosses())
}

func (c *Collector) compact() error {
	if !c.onlyTotals {
		if err := c.closeLanes(); err != nil {
			return err
		}
	}
	return c.copyOut(false)
}

// deliver moves a trace from its live file to its destination, unless compact has copied it there.
func (c *Collector) deliver(alone, compacted bool) (err error) {
	switch {
	case !alone:
		err = c.copySoFar()
	case !compacted:
		err = c.move()
	}
	switch {
	case err != nil:
		return fmt.Errorf("the trace could not be moved to %q, and stays in %q: %w", c.destination, c.path, err)
	case !alone && c.scratch != "":
		return fmt.Errorf("%q has the calls so far; those that are still to come go to %q", c.destination, c.path)
	case alone:
		c.removeLiveFile()
	}
	if c.displaced != "" {
		return fmt.Errorf("%q has become another file, which was left alone: the trace is in %q", c.displaced, c.destination)
	}
	return nil
}

// removeLiveFile leaves alone another run's, which may have taken the place of one that was removed.
func (c *Collector) removeLiveFile() {
	if c.isAt(c.path) {
		_ = os.Remove(c.path) // the trace is safe either way
	}
	if c.scratch != "" {
		_ = os.Remove(c.scratch)
	}
}

// move renames the live file, which needs no room on the disk. From another file system it copies.
func (c *Collector) move() error {
	path, err := c.claimDestination()
	if err == nil && (!c.isAt(c.path) || os.Rename(c.path, path) != nil) {
		err = c.copyOut(true)
	}
	return err
}

// copySoFar leaves the live file to the processes that still record, because a cut of the destination would kill them.
// The copy leads readers to the live file, and has the calls so far if it is taken elsewhere.
func (c *Collector) copySoFar() error {
	if c.scratch != "" {
		return c.copyOut(true)
	}
	moved := append(make([]byte, record.ChunkSize), c.path...)
	c.file.Seal(&record.Chunk{Kind: tracefile.MovedChunk, Position: tracefile.Identity(c.file.Header), Sum: tracefile.Checksum([]byte(c.path))}, moved)
	return c.copyOut(true, moved)
}

// Save copies a trace from a scratch directory to its destination as it is, in case Finish never comes.
func (c *Collector) Save() error {
	c.finishing.Lock()
	defer c.finishing.Unlock()
	if c.scratch == "" || c.stopping.Load() {
		return nil
	}
	for i := range c.draining { // so that no ring loses what the copy lacks
		c.draining[i].Lock()
		defer c.draining[i].Unlock()
	}
	return c.copyOut(true)
}

// GatherTallies adds to the trace the calls that were counted by processes which could not open it: see [record.TallyInfix].
func (c *Collector) GatherTallies() { c.takeTallies(c.file.CountLosses) }

func (c *Collector) takeTallies(use func(cause record.Cause, calls uint64)) {
	if !c.file.IsLive() {
		return
	}
	directory, name := filepath.Split(c.path)
	entries, _ := os.ReadDir(directory) // without it there is nothing to add
	for _, entry := range entries {
		rest, isTally := strings.CutPrefix(entry.Name(), name+record.TallyInfix)
		number, _, _ := strings.Cut(rest, ".")
		cause, err := strconv.ParseUint(number, 10, 8)
		if !isTally || err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil && os.Remove(directory+entry.Name()) == nil {
			use(record.Cause(cause), uint64(info.Size()))
		}
	}
}

func (c *Collector) describeLosses() error {
	var errs []error
	for _, loss := range tracefile.ListLosses(c.file.Front()) {
		_, reason := tracefile.Explain(loss.Cause)
		errs = append(errs, fmt.Errorf("%q lacks %s, because %s", c.destination, text.Count(loss.Calls, "call"), reason))
	}
	if at, reason := tracefile.CaptureEnd(c.file.Front()); at != 0 {
		errs = append(errs, fmt.Errorf("the capture in %q stops early, because %s", c.destination, reason))
	}
	return errors.Join(errs...)
}

func (c *Collector) close() {
	if c.home != nil {
		c.home.Leave()
		c.home.Close()
	}
	for _, ring := range c.rings {
		ring.Unmap()
	}
	c.file.Leave()
	c.file.Close()
}
