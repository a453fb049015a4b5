package doctor

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

// Options say how drivers are probed.
type Options struct {
	// Timeout is how long a driver may take over one step.
	Timeout time.Duration
	// Progress is told of each step as it starts, and again if it is slow. Calls do not overlap.
	Progress func(step string, slow bool)
	// Root stands in for / where hardware, the distribution and vendors' directories are looked up.
	Root string
}

// ProbeCommand is the hidden command of this program that must call [Serve].
const ProbeCommand = "probe"

// job is what a child process is to load, and how far it goes.
type job struct {
	Drivers       []string
	Layer, Loader string
	Depth         depth
	Results       uintptr // the descriptor to which it reports
}

type depth int

const (
	listDevices depth = iota
	describeDevices
	runKernels
)

func (j job) String() string {
	var names []string
	for _, library := range j.Drivers {
		names = append(names, filepath.Base(library))
	}
	return strings.Join(names, " with ") + j.Layer + j.Loader
}

// observation is what a child has seen so far. It sends the whole of it before each step, which may be its last.
type observation struct {
	Step      string
	Finished  bool
	Platforms []Platform
	Skips     []skip
	Faults    []string // that did not stop a driver from loading
	// LoaderVersion is what a loader says of itself, and LoaderError why it lists no platform.
	LoaderVersion, LoaderError string
}

// skip is the reason that a library is not in use.
type skip struct {
	Reason                 string
	Unloadable, NoPlatform bool
}

// outcome is how a probe went.
type outcome struct {
	observation
	// ending says how the child crashed or hung, or is "".
	ending string
	hung   bool
	output string
}

// mishap tells of a crash or a hang, with the last of what the child printed.
func (o *outcome) mishap() string {
	return o.ending + " while " + o.Step + quoteLines("it printed", o.output)
}

// prober runs children side by side.
type prober struct {
	Options
	ctx   context.Context
	slots chan struct{}

	lock sync.Mutex
	err  error // the first failure to start one
}

func newProber(ctx context.Context, options Options) (*prober, error) {
	if options.Timeout <= 0 {
		return nil, fmt.Errorf("the timeout is %s: give a positive one, such as 10s", options.Timeout)
	}
	adoptOrphans()
	return &prober{Options: options, ctx: ctx, slots: make(chan struct{}, max(8, runtime.NumCPU()))}, nil
}

// dying is how long a killed process gets. One that is stuck in a GPU's kernel module may never end.
const dying = time.Second

// close ends what the children left running. It says why the probes do not count, if they do not.
func (p *prober) close() error {
	endOrphans()
	return errors.Join(context.Cause(p.ctx), p.err)
}

// all runs jobs, and returns their outcomes in the same order.
func (p *prober) all(jobs []job) []*outcome {
	outcomes := make([]*outcome, len(jobs))
	var group sync.WaitGroup
	for i, j := range jobs {
		outcomes[i] = &outcome{observation: observation{Step: "starting"}}
		group.Go(func() {
			p.slots <- struct{}{}
			defer func() { <-p.slots }()
			if err := p.run(j, outcomes[i]); err != nil {
				p.lock.Lock()
				defer p.lock.Unlock()
				p.err = fmt.Errorf("cannot start a process to probe %s in: %w", j, err)
			}
		})
	}
	group.Wait()
	return outcomes
}

func (p *prober) run(j job, o *outcome) error {
	if p.ctx.Err() != nil {
		return nil
	}
	runtime.LockOSThread() // the child is killed when the thread that started it ends
	defer runtime.UnlockOSThread()
	var output tail
	cmd, results, err := start(j, &output)
	if err != nil {
		return err
	}
	steps, ended := make(chan observation), make(chan struct{})
	go func() {
		defer close(steps)
		for decoder := gob.NewDecoder(results); ; {
			var next observation
			if decoder.Decode(&next) != nil {
				return
			}
			steps <- next
		}
	}()
	go func() {
		defer close(ended)
		_ = cmd.Wait()                                          // its state says more
		_ = results.SetReadDeadline(time.Now().Add(dying / 10)) // a process that it forked may hold the pipe open
	}()

	p.follow(j, o, steps, ended)
	kill(cmd.Process)
	select {
	case <-ended:
		o.output, o.ending = string(output), describeEnding(cmd.ProcessState, string(output), o.Finished)
	case <-time.After(dying):
	}
	if o.hung {
		o.ending = fmt.Sprintf("gave no answer for %s", p.Timeout)
	}
	err = results.Close()
	for range steps {
	}
	return err
}

func start(j job, output *tail) (*exec.Cmd, *os.File, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	results, childEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = childEnd.Close() }()
	var request bytes.Buffer
	cmd := &exec.Cmd{Path: self, Args: []string{"cleat", ProbeCommand}, Env: append(os.Environ(), "CLEAT_TRACE="),
		Stdin: &request, Stdout: output, Stderr: output, WaitDelay: dying / 10}
	j.Results = prepareChild(cmd, childEnd)
	if err = gob.NewEncoder(&request).Encode(j); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, results.Close())
	}
	return cmd, results, nil
}

// follow takes a child's steps until it has ended, or one takes too long.
func (p *prober) follow(j job, o *outcome, steps <-chan observation, ended <-chan struct{}) {
	deadline, slow := time.NewTimer(p.Timeout), time.NewTimer(time.Second)
	tell := func(slow bool) {
		p.lock.Lock()
		defer p.lock.Unlock()
		p.Progress(j.String()+": "+o.Step, slow)
	}
	for steps != nil || ended != nil {
		select {
		case next, more := <-steps:
			if !more {
				steps = nil
				continue
			}
			o.observation = next
			deadline.Reset(p.Timeout)
			slow.Reset(time.Second)
			tell(false)
		case <-ended:
			ended = nil
		case <-slow.C:
			tell(true)
		case <-deadline.C:
			o.hung = ended != nil
			return
		case <-p.ctx.Done():
			return
		}
	}
}

func describeEnding(state *os.ProcessState, output string, finished bool) string {
	if cause := crashCause(state, output); cause != "" {
		return "crashed with " + cause
	} else if !finished || !state.Success() {
		return fmt.Sprintf("ended the process with status %d", state.ExitCode())
	}
	return ""
}

// tail keeps the last of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2 << 10
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(data), nil
}
