package inventory

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cleat-cl/cleat/internal/machine/child"
)

// Options say how drivers are probed.
type Options struct {
	// Timeout is how long a probe may take over one step.
	Timeout time.Duration
	// Progress is called as each step starts, and again with slow set if it lasts a second. Calls do not overlap.
	Progress func(step string, slow bool)
}

// ProbeCommand is the argument with which this program is started as a probe. It must then call [Serve].
const ProbeCommand = "probe"

// Prober runs probes in parallel. Close must be called after the last has ended.
type Prober struct {
	options Options
	ctx     context.Context
	slots   chan struct{} // limits the number of probes that run at once

	lock     sync.Mutex
	startErr error
}

// NewProber returns a Prober, which kills its probes when ctx is done.
func NewProber(ctx context.Context, options Options) (*Prober, error) {
	if options.Timeout <= 0 {
		return nil, fmt.Errorf("the timeout is %s: give a positive one, such as 10s", options.Timeout)
	}
	adoptOrphans()
	return &Prober{options: options, ctx: ctx, slots: make(chan struct{}, max(8, runtime.NumCPU()))}, nil
}

// killWait is how long we wait for a killed process. One that is stuck in a GPU's kernel module may never end.
const killWait = time.Second

// Close kills any process that a driver left running.
// It returns an error if a probe could not start or was interrupted. The outcomes are then incomplete.
func (p *Prober) Close() error {
	killOrphans()
	return errors.Join(context.Cause(p.ctx), p.startErr)
}

// Run runs a probe for each job, and returns their outcomes in the same order.
func (p *Prober) Run(jobs []Job) []*Outcome {
	outcomes := make([]*Outcome, len(jobs))
	var group sync.WaitGroup
	for i, job := range jobs {
		outcomes[i] = &Outcome{Observation: Observation{Step: "starting"}}
		group.Go(func() {
			p.slots <- struct{}{}
			defer func() { <-p.slots }()
			job, removeCache := job.withEmptyCache()
			defer removeCache()
			if err := p.run(job, outcomes[i]); err != nil {
				p.lock.Lock()
				defer p.lock.Unlock()
				p.startErr = fmt.Errorf("cannot start a process to probe %s in: %w", job, err)
			}
		})
	}
	group.Wait()
	return outcomes
}

func (p *Prober) run(job Job, o *Outcome) error {
	if p.ctx.Err() != nil {
		return nil
	}
	runtime.LockOSThread() // Linux kills the probe when the thread that started it ends
	defer runtime.UnlockOSThread()
	var output tail
	cmd, pipe, err := start(job, &output)
	if err != nil {
		return err
	}
	steps, ended := make(chan Observation), make(chan struct{})
	go func() {
		defer close(steps)
		decoder := gob.NewDecoder(pipe)
		for {
			var next Observation
			if decoder.Decode(&next) != nil {
				return
			}
			steps <- next
		}
	}()
	go func() {
		defer close(ended)
		_ = cmd.Wait() // describeEnding reads the ProcessState instead
		// A process that the driver forked may hold the pipe open.
		_ = pipe.SetReadDeadline(time.Now().Add(killWait / 10))
	}()

	p.follow(job, o, steps, ended)
	child.Kill(cmd.Process)
	select {
	case <-ended:
		o.Output, o.Ending = string(output), describeEnding(cmd.ProcessState, string(output), o.Finished)
	case <-time.After(killWait):
	}
	if o.Hung {
		o.Ending = fmt.Sprintf("gave no answer for %s", p.options.Timeout)
	}
	for i := range o.Platforms { // gob turns an empty list into nil, which JSON would show as null
		o.Platforms[i].Devices = append([]Device{}, o.Platforms[i].Devices...)
	}
	err = pipe.Close()
	for range steps { // lets the decoding goroutine end
	}
	return err
}

// start starts a probe, and returns the pipe on which it reports.
func start(job Job, output *tail) (*exec.Cmd, *os.File, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	pipe, childEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = childEnd.Close() }()
	var input bytes.Buffer
	cmd := &exec.Cmd{Path: self, Args: []string{"cleat", ProbeCommand}, Env: slices.Concat(os.Environ(), job.Variables, []string{"CLEAT_TRACE="}),
		Stdin: &input, Stdout: output, Stderr: output, WaitDelay: killWait / 10}
	if host := job.Host; host != nil && host.MuslLinker != "" {
		// This program runs on either C library. musl searches a program's own directories right after LD_LIBRARY_PATH.
		searchPath := slices.Concat([]string{os.Getenv("LD_LIBRARY_PATH")}, host.RPath, host.RunPath)
		cmd.Path, cmd.Args = host.MuslLinker, []string{host.MuslLinker, "--library-path", strings.Join(searchPath, ":"), "--", self, ProbeCommand}
	}
	err = gob.NewEncoder(&input).Encode(request{job, child.PassPipe(cmd, childEnd)})
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, pipe.Close())
	}
	return cmd, pipe, nil
}

// follow receives a probe's observations until the probe has ended, or a step takes too long.
func (p *Prober) follow(job Job, o *Outcome, steps <-chan Observation, ended <-chan struct{}) {
	deadline, slow := time.NewTimer(p.options.Timeout), time.NewTimer(time.Second)
	showProgress := func(slow bool) {
		p.lock.Lock()
		defer p.lock.Unlock()
		p.options.Progress(job.String()+": "+o.Step, slow)
	}
	for steps != nil || ended != nil {
		select {
		case next, more := <-steps:
			if !more {
				steps = nil
				continue
			}
			o.Observation = next
			deadline.Reset(p.options.Timeout)
			slow.Reset(time.Second)
			showProgress(false)
		case <-ended:
			ended = nil
		case <-slow.C:
			showProgress(true)
		case <-deadline.C:
			o.Hung = ended != nil
			return
		case <-p.ctx.Done():
			return
		}
	}
}

func describeEnding(state *os.ProcessState, output string, finished bool) string {
	if finished && state.Success() {
		return ""
	}
	return child.Ending(state, output)
}

// tail keeps the last 2 KiB that are written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2 << 10
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(data), nil
}
