package device

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/machine/child"
	"github.com/cleat-cl/cleat/loader"
)

// request is a command to the child. The rest of this package's files, apart from device.go and target*.go, run there.
type request interface {
	serve(*driver, *reply) error
}

type reply struct {
	Refusal   *Refusal
	Facts     Facts
	Kernel    Kernel
	Data      []byte
	Digests   []record.Digest
	Took      time.Duration
	Stretches []Stretch
}

func init() {
	for _, r := range []request{
		&openRequest{}, &createRequest{}, &freeRequest{}, &writeRequest{}, &readRequest{}, &digestRequest{},
		&copyRequest{}, &fillRequest{}, &buildRequest{}, &describeRequest{}, &launchRequest{}, &scanRequest{},
	} {
		gob.Register(r)
	}
}

// driver is the state of the child.
type driver struct {
	Facts
	device   loader.DeviceID
	context  loader.Context
	queue    loader.CommandQueue
	hasSVM   bool
	isCPU    bool
	isOld    bool // it is older than OpenCL 1.2
	memories map[MemoryID]*memory
	programs map[ProgramID]*program

	piece, window []byte // room for bytes on their way
}

// Serve makes this process a device's: it answers the requests on its standard input, until that ends.
func Serve(pipe uintptr) error {
	runtime.LockOSThread()
	child.Prepare(pipe)
	requests, replies := gob.NewDecoder(bufio.NewReaderSize(os.Stdin, 64<<10)), gob.NewEncoder(os.NewFile(pipe, "pipe"))
	d := &driver{memories: map[MemoryID]*memory{}, programs: map[ProgramID]*program{}, piece: make([]byte, record.PieceBytes), window: make([]byte, windowBytes)}
	for {
		var r request
		if err := requests.Decode(&r); err != nil {
			return fmt.Errorf("this command serves cleat replay, so run that: %w", err)
		}
		var answer reply
		if err := r.serve(d, &answer); err != nil {
			answer = reply{Refusal: &Refusal{Message: err.Error(), IsFault: errors.Is(err, errFault)}}
			if failed, ok := errors.AsType[*loader.Error](err); ok {
				answer.Refusal.Status = failed.Status
			}
		}
		if err := replies.Encode(&answer); err != nil {
			return err
		}
	}
}

type openRequest struct{ Target Target }

func (r *openRequest) serve(d *driver, answer *reply) error {
	device, err := r.Target.find()
	if err != nil {
		return err
	}
	d.device, d.Name, d.Platform = device.Handle(), device.Name(), device.Platform().Name()
	d.isCPU = device.Type() == cl.CPU
	d.isOld = strings.HasPrefix(device.Version(), "OpenCL 1.0") || strings.HasPrefix(device.Version(), "OpenCL 1.1")
	if !strings.HasPrefix(device.Version(), "OpenCL 1.") {
		svm, _ := cl.Info[uint64](device, api.CL_DEVICE_SVM_CAPABILITIES)
		d.hasSVM = svm != 0
	}
	alignment, err := cl.Info[uint32](device, api.CL_DEVICE_MEM_BASE_ADDR_ALIGN)
	if err != nil {
		return err
	}
	d.Alignment = max(uint64(alignment/8), 1)
	if d.MaxItems, err = cl.Info[[]uint64](device, api.CL_DEVICE_MAX_WORK_ITEM_SIZES); err != nil {
		return err
	}
	if d.context, err = loader.CreateContext(nil, 1, &d.device, nil, nil); err != nil {
		return err
	}
	d.queue, err = loader.CreateCommandQueue(d.context, d.device, loader.CL_QUEUE_PROFILING_ENABLE)
	answer.Facts = d.Facts
	return err
}

func pointerTo(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

// sizes returns an array of size_t for C, or nil.
func sizes(numbers ...uint64) *loader.Size {
	if len(numbers) == 0 {
		return nil
	}
	return (*loader.Size)(unsafe.Pointer(&numbers[0]))
}
