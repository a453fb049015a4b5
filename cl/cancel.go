package cl

import (
	"bytes"
	"context"
)

// untilDone returns the result of some work, or the cause if ctx ends first. The work goes on.
func untilDone(ctx context.Context, work func() error) error {
	if ctx.Done() == nil {
		return work()
	}
	result := make(chan error, 1)
	go func() { result <- work() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// moveUntilDone gives the driver a copy of the host's memory, since a command cannot be taken back.
func moveUntilDone(ctx context.Context, q *Queue, m *memory, host []byte, way direction, options []TransferOption) error {
	if ctx.Done() == nil {
		return noEvent(move(q, m, side{bytes: host}, way, false, options))
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	own := bytes.Clone(host) // a read may fill only a part
	done, err := move(q, m, side{bytes: own}, way, true, options)
	if err == nil {
		err = done.Wait(ctx)
	}
	if err == nil && way == reading {
		copy(host, own)
	}
	return err
}
