package tracefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// Open reads a trace's header and notes, and finds its blocks. If the file only holds
// the name for a live file, as while cleat trace runs or after it was killed, Open reads the live file.
func Open(path string) (*Reader, error) {
	r, err := openFile(path)
	if err != nil || r.movedID == 0 {
		return r, err
	}
	// The second place serves if the directory has moved, and the third if the trace has just been finished.
	for _, place := range []string{r.moved, record.LivePath(filepath.ToSlash(path)), path} {
		live, err := openFile(place)
		if err != nil {
			continue
		}
		if live.movedID == 0 && Identity(&live.scanner.Front.Header) == r.movedID {
			return live, r.Close()
		}
		_ = live.Close() // it was only read
	}
	return r, nil
}

// Identity returns a number, never 0, that tells one recording from another.
func Identity(h *record.Header) uint64 { return uint64(h.Wall) ^ uint64(h.Check)<<32 | 1 }

// ReadNotes returns a trace's notes, in memory that does not grow with its calls.
func ReadNotes(content Content) ([]Note, error) {
	r := new(Reader)
	err := r.begin(content)
	return r.Notes, err
}

func openFile(path string) (*Reader, error) {
	// Opening a FIFO would wait for a writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file, so it is not a cleat trace", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file, all: map[uint32]*lane{}, horizon: never}
	if err := r.begin(fileContent{file}); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return r, nil
}

func (r *Reader) begin(content Content) (err error) {
	if r.scanner, err = NewScanner(content); err != nil {
		return err
	}
	if h := &r.scanner.Front.Header; h.Check == h.Expected() {
		r.clocks = []record.Snapshot{h.Start, h.Soon}
	} else {
		r.scanner.damaged, h.Wall = 1, 0
	}
	return r.index()
}

// Close closes the file.
func (r *Reader) Close() error {
	for _, l := range r.lanes {
		for i := range l.pieces[:min(len(l.pieces), blocksAhead)] {
			l.pieces[i].takeAhead()
		}
	}
	if r.consuming != nil {
		r.consuming.Resign()
	}
	return r.file.Close()
}

type fileContent struct{ *os.File }

func (f fileContent) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
