package device

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/machine/child"
)

// Command is the argument with which this program is started as a device's process. It must then call [Serve].
const Command = "serve-device"

// Device is a device in a child process.
type Device struct {
	Facts
	// Timeout is how long a command may take. A build may take ten times as long.
	Timeout time.Duration

	cmd      *exec.Cmd
	requests *gob.Encoder
	replies  *gob.Decoder
	files    []io.Closer
	output   *os.File // receives the child's standard output and error
	death    *Death
	programs []ProgramID // that the child holds, the one that was last used last
}

// Open starts a process for a device.
func Open(target Target, timeout time.Duration) (*Device, error) {
	d := &Device{Timeout: timeout}
	if err := d.start(target.Variables); err != nil {
		d.Close()
		return nil, fmt.Errorf("cannot start a process for the device: %w", err)
	}
	r, err := d.ask(&openRequest{target}, 1)
	if d.Facts = r.Facts; err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Device) start(variables []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A file, unlike a pipe, holds all that a command has printed by the time that its reply comes.
	created, err := os.CreateTemp("", "cleat-output-")
	if err != nil {
		return err
	}
	d.output, err = os.OpenFile(created.Name(), os.O_RDWR|os.O_APPEND, 0)
	if err = errors.Join(err, created.Close()); err != nil {
		return err
	}
	_ = os.Remove(created.Name()) // where an open file cannot be removed, Close does it
	replies, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = childEnd.Close() }()
	d.files = append(d.files, replies)
	cmd := &exec.Cmd{Path: self, Env: append(os.Environ(), record.FileVariable+"=", "CLEAT_DEVICE=", "OCLGRIND_MAX_ERRORS=16"), Stdout: d.output, Stderr: d.output}
	cmd.Env = append(cmd.Env, variables...)
	cmd.Args = []string{"cleat", Command, fmt.Sprint(child.PassPipe(cmd, childEnd))}
	requests, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		d.cmd, d.requests, d.replies = cmd, gob.NewEncoder(requests), gob.NewDecoder(bufio.NewReaderSize(replies, 64<<10))
	}
	return err
}

// Close ends the process.
func (d *Device) Close() {
	if d.cmd != nil {
		d.end()
	}
	for _, file := range d.files {
		_ = file.Close() // nothing is kept
	}
	if d.output != nil {
		_, _ = d.output.Close(), os.Remove(d.output.Name())
	}
	d.cmd, d.files, d.output, d.death = nil, nil, nil, cmp.Or(d.death, &Death{Ending: "has been closed"})
}

// end kills the child, unless it has died. It returns nil for one that is stuck in the kernel.
func (d *Device) end() *os.ProcessState {
	cmd, ended := d.cmd, make(chan struct{})
	d.cmd = nil
	child.Kill(cmd.Process)
	go func() {
		defer close(ended)
		_ = cmd.Wait() // the state says more
	}()
	select {
	case <-ended:
		return cmd.ProcessState
	case <-time.After(10 * time.Second):
		return nil
	}
}

// String names the device and its platform.
func (d *Device) String() string { return fmt.Sprintf("%q of %q", d.Name, d.Platform) }

// IsDead reports whether a command has returned a *Death.
func (d *Device) IsDead() bool { return d.death != nil }

// ask returns a *Refusal or a *Death as its error. The patience multiplies the Timeout.
func (d *Device) ask(r request, patience time.Duration) (answer reply, err error) {
	if d.death != nil {
		return answer, d.death
	}
	var hung atomic.Bool
	process, replies := d.cmd.Process, d.files[0]
	timer := time.AfterFunc(d.Timeout*patience, func() {
		hung.Store(true)
		child.Kill(process)
		_ = replies.Close() // in case it cannot die
	})
	if err = d.requests.Encode(&r); err == nil {
		err = d.replies.Decode(&answer)
	}
	if !timer.Stop() || err != nil {
		state := d.end()
		d.death = &Death{Ending: "gave no answer for " + text.Duration(d.Timeout*patience), Hung: true, Output: d.takeOutput()}
		if !hung.Load() && state != nil {
			d.death.Ending, d.death.Hung = child.Ending(state, d.death.Output), false
		}
		return answer, d.death
	}
	if answer.Refusal != nil {
		return answer, answer.Refusal
	}
	return answer, nil
}

func (d *Device) do(r request) error {
	_, err := d.ask(r, 1)
	return err
}

func (d *Device) takeOutput() string {
	start, _ := io.ReadAll(io.NewSectionReader(d.output, 0, 64<<10)) // it is only a hint
	if len(start) > 0 {
		_ = d.output.Truncate(0) // at worst it is shown again
	}
	return string(start)
}

// Create makes memory, whose content is undefined.
func (d *Device) Create(m Memory) error { return d.do(&createRequest{m}) }

// Free releases memory.
func (d *Device) Free(id MemoryID) error { return d.do(&freeRequest{id}) }

// Write stores bytes in a region, from a position on.
func (d *Device) Write(to Region, position uint64, data []byte) error {
	return d.do(&writeRequest{to, position, data})
}

// Read returns the piece with an index, of the content of a region. See [record.PieceBytes].
func (d *Device) Read(from Region, piece int) ([]byte, error) {
	r, err := d.ask(&readRequest{from, piece}, 1)
	return r.Data, err
}

// Digests returns the digest of each piece of a region.
func (d *Device) Digests(of Region) ([]record.Digest, error) {
	r, err := d.ask(&digestRequest{of}, 1)
	return r.Digests, err
}

// Scan returns, for each zone, the stretch from the first byte that is not its filling to the last.
func (d *Device) Scan(zones []Zone) ([]Stretch, error) {
	r, err := d.ask(&scanRequest{zones}, 1)
	return r.Stretches, err
}

// Copy is some bytes that go from the content of one region to that of another.
type Copy struct {
	From, To                 Region
	FromPosition, ToPosition uint64
	Size                     uint64
}

// Copy copies bytes.
func (d *Device) Copy(c Copy) error { return d.do(&copyRequest{c}) }

// Fill repeats a pattern over a region. If the image is not nil, the pattern is a colour as clEnqueueFillImage takes it.
func (d *Device) Fill(to Region, pattern []byte, image *api.Image) error {
	return d.do(&fillRequest{to, pattern, image})
}

// Recipe is a Program with its identity.
type Recipe struct {
	Program
	ID ProgramID
}

// NewRecipe works out a program's identity.
func NewRecipe(p Program) *Recipe {
	sum := sha256.New()
	_ = gob.NewEncoder(sum).Encode(p) // neither can fail
	return &Recipe{p, ProgramID(sum.Sum(nil))}
}

// maxPrograms is how many built programs a device keeps.
const maxPrograms = 64

func (d *Device) build(r *Recipe) error {
	if i := slices.Index(d.programs, r.ID); i >= 0 {
		d.programs = append(slices.Delete(d.programs, i, i+1), r.ID)
		return nil
	}
	build := &buildRequest{Recipe: *r}
	if len(d.programs) == maxPrograms {
		build.Evict, d.programs = d.programs[0], slices.Delete(d.programs, 0, 1)
	}
	_, err := d.ask(build, 10)
	if err == nil {
		d.programs = append(d.programs, r.ID)
		d.takeOutput()
	}
	return err
}

// Describe builds a program, unless that has been done, and describes one of its kernels.
func (d *Device) Describe(r *Recipe, kernel string) (Kernel, error) {
	if err := d.build(r); err != nil {
		return Kernel{}, err
	}
	answer, err := d.ask(&describeRequest{r.ID, kernel}, 1)
	return answer.Kernel, err
}

// Launch builds a program likewise, runs a kernel, and waits for it.
func (d *Device) Launch(r *Recipe, l Launch) (Outcome, error) {
	if err := d.build(r); err != nil {
		return Outcome{}, err
	}
	answer, err := d.ask(&launchRequest{r.ID, l}, 1)
	return Outcome{answer.Took, d.takeOutput(), answer.Stretches}, err
}
