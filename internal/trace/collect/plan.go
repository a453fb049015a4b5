package collect

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Plan says what a collector keeps, and where. With the zero Plan it keeps everything, in the file itself.
type Plan struct {
	// MaxSize, unless 0, is how many bytes the finished trace may take. The oldest calls make way.
	MaxSize int64
	// OnlyTotals leaves the rings to a Reader: see [Reader.Consume].
	OnlyTotals bool
	// Scratch, unless "", is a directory in which the trace is recorded, to be moved when it is finished.
	// A trace on a network file system gets one anyway.
	Scratch string
}

// StartAs begins a trace, as Start does.
func StartAs(name string, plan Plan) (c *Collector, err error) {
	if c, err = newCollector(name, record.Replace); err != nil {
		return nil, err
	}
	if plan.Scratch == "" && isRemote(c.path) {
		places := slices.DeleteFunc([]string{os.TempDir(), "/tmp", "/var/tmp"}, isRemote)
		plan.Scratch = append(places, "/dev/shm")[0]
	}
	switch {
	case plan != Plan{} && !c.collecting:
		err = fmt.Errorf("another process is recording to %q: give each its own file, with %%h and %%p in the name", c.path)
	case plan.Scratch != "":
		c, err = c.moveTo(plan.Scratch)
	}
	if err == nil && plan.MaxSize > 0 {
		c.trimmer = newTrimmer(c.file, c.content, plan.MaxSize)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	if !plan.OnlyTotals {
		c.start()
	}
	return c, nil
}

// moveTo returns a collector for a new file in a directory, or on failure itself. Until that one is
// finished, this one holds the name, and says where the calls are in case both are killed.
func (c *Collector) moveTo(directory string) (*Collector, error) {
	file, err := os.CreateTemp(directory, "cleat-*.trace")
	if err != nil {
		return c, fmt.Errorf("cannot record in %q: %w: choose a local directory with --scratch", directory, errors.Unwrap(err))
	}
	live, err := newCollector(Literal(file.Name()), record.Replace)
	if err = errors.Join(err, file.Close()); err != nil {
		return c, errors.Join(err, os.Remove(file.Name()))
	}
	live.home = c
	host, _ := os.Hostname()
	return live, c.append(record.Chunk{Kind: tracefile.MovedChunk}, []byte(live.path+" on "+host))
}

func (c *Collector) append(chunk record.Chunk, payload []byte) error {
	chunk.Sum = tracefile.Checksum(payload)
	if errno := c.file.Append(&chunk, append(make([]byte, record.ChunkSize), payload...)); errno != 0 {
		return fmt.Errorf("cannot write to %q: %w", c.path, errno)
	}
	return nil
}

// WriteTotals adds the totals that stand for the calls which a Reader has consumed.
func (c *Collector) WriteTotals(totals []byte) error {
	parts := slices.Collect(slices.Chunk(totals, tracefile.MaxChunkBytes/2))
	for i, part := range parts {
		if err := c.append(record.Chunk{Kind: tracefile.TotalsChunk, Position: uint64(i), Span: uint32(len(parts))}, part); err != nil {
			return err
		}
	}
	return nil
}

// Destination returns the absolute path of the finished trace.
func (c *Collector) Destination() string {
	if c.home != nil {
		return c.home.path
	}
	return c.path
}

// Save copies a trace that is recorded elsewhere to its destination as it is, in case Finish never comes.
func (c *Collector) Save() error {
	c.finishing.Lock()
	defer c.finishing.Unlock()
	if c.home == nil || c.stopping.Load() {
		return nil
	}
	for i := range c.draining { // so that no ring loses what the copy lacks
		c.draining[i].Lock()
		defer c.draining[i].Unlock()
	}
	return c.copyOut(true)
}

// deliver ends a recording that was made elsewhere. Those who still record keep the file, if not its name.
func (c *Collector) deliver(compacted bool) (err error) {
	if !compacted {
		err = c.copyOut(true)
	}
	if err != nil {
		return fmt.Errorf("the trace could not be moved to %q, and stays in %q: %w", filepath.Dir(c.home.path), c.path, err)
	}
	if !compacted {
		return fmt.Errorf("%q has the calls so far; those that are still to come go to %q", c.home.path, c.path)
	}
	return os.Remove(c.path)
}
