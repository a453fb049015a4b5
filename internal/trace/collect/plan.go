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

// Plan says what a collector keeps, and where. With the zero Plan it keeps everything.
type Plan struct {
	// MaxSize, unless 0, is how many bytes the finished trace may take. The oldest calls are removed to keep to it.
	MaxSize int64
	// OnlyTotals leaves the rings to a Reader: see [tracefile.Reader.Consume].
	OnlyTotals bool
	// Scratch, unless "", is a directory in which the trace is recorded, to be moved when it is finished.
	// A trace on a network file system gets one anyway.
	Scratch string
}

// StartAs begins a trace for cleat trace. It records in a live file if it can: see [record.LivePath].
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
		err = fmt.Errorf("another process is recording to %q: give each its own file, with %%h and %%p in the name", c.destination)
	case plan.Scratch != "":
		c, err = c.moveToScratch(plan.Scratch)
	case c.collecting && !c.file.IsLive():
		c = c.moveToLiveFile()
	}
	if err != nil {
		c.close()
		return nil, err
	}
	if plan.MaxSize > 0 {
		c.trimmer = newTrimmer(c.file, plan.MaxSize)
	}
	if c.onlyTotals = plan.OnlyTotals; !c.onlyTotals {
		c.start()
	}
	return c, nil
}

// moveToLiveFile returns a collector for the live file beside the trace. If there can be none, as in a directory
// that is not writable, it returns c, and the program's guard against SIGBUS takes the live file's place.
func (c *Collector) moveToLiveFile() *Collector {
	defer c.file.Admit()
	name, err := filepath.EvalSymlinks(c.path)
	if err != nil || !c.file.Seize() {
		return c
	}
	live, err := newCollector(Literal(name), record.BeginLive)
	if err != nil {
		return c
	}
	live.takeTallies(func(record.Cause, uint64) {}) // those of a run in which cleat was killed
	if c.forwardTo(live, tracefile.Identity(live.file.Header), live.path) != nil {
		return c
	}
	return live
}

// moveToScratch returns a collector for a new live file in a directory, or on failure c.
func (c *Collector) moveToScratch(directory string) (*Collector, error) {
	file, err := os.CreateTemp(directory, "cleat-*.trace")
	if err != nil {
		return c, fmt.Errorf("cannot record in %q: %w: choose a local directory with --scratch", directory, errors.Unwrap(err))
	}
	_ = file.Close() // it is empty
	live, err := newCollector(Literal(file.Name()), record.BeginLive)
	if err == nil {
		host, _ := os.Hostname()
		err = c.forwardTo(live, 0, live.path+" on "+host)
	}
	if err != nil {
		return c, errors.Join(err, os.Remove(file.Name()))
	}
	live.scratch = string(live.file.Name())
	return live, nil
}

// forwardTo makes c's file hold the trace's name until another collector has finished, and say
// where the calls are in case cleat is killed. On failure it removes the other collector's file.
func (c *Collector) forwardTo(live *Collector, identity uint64, place string) error {
	if err := c.append(record.Chunk{Kind: tracefile.MovedChunk, Position: identity}, []byte(place)); err != nil {
		live.close()
		return errors.Join(err, os.Remove(live.path))
	}
	c.file.Header.State.Store(record.Forwarded)
	live.home, live.destination = c.file, c.destination
	return nil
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
