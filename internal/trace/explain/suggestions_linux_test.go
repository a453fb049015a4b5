package explain_test

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/base/finding"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

// suggested returns the values that follow some words in the fix of an error. "8 x 4 or 5 x 5" gives two, of two numbers each.
func suggested(t *testing.T, err error, words string) (values [][]loader.Size) {
	t.Helper()
	match := regexp.MustCompile(`; fix: .*` + words + ` (\d+(?: x \d+| or \d+)*)`).FindStringSubmatch(err.Error())
	if match == nil {
		t.Fatalf("want %q in the fix: %v", words, err)
	}
	for choice := range strings.SplitSeq(match[1], " or ") {
		var sizes []loader.Size
		for side := range strings.SplitSeq(choice, " x ") {
			sizes = append(sizes, loader.Size(Got(strconv.Atoi(side))))
		}
		values = append(values, sizes)
	}
	return values
}

// breaks returns the error of a call, after checking that it names one of some rules.
func breaks(t *testing.T, err error, rules ...string) error {
	t.Helper()
	if failed, ok := errors.AsType[*loader.Error](err); !ok || !slices.Contains(rules, failed.Rule) {
		t.Fatalf("want %s, got %v", rules, err)
	}
	return err
}

func errorOf[T any](_ T, err error) error { return err }

// TestSuggestedValuesWork makes mistakes in a Go program on a real driver, and then does as each error says.
func TestSuggestedValuesWork(t *testing.T) {
	if !Alone(t, Only(t, PoCL.Path(t))...) {
		return
	}
	var device loader.DeviceID
	Check(t, loader.GetDeviceIDs(0, loader.CL_DEVICE_TYPE_ALL, 1, &device, nil))
	path := filepath.Join(t.TempDir(), "trace")
	Check(t, tracer.Start(path))
	context := Got(loader.CreateContext(nil, 1, &device, nil, nil))
	queue := Got(loader.CreateCommandQueue(context, device, 0))
	program := Got(loader.CreateProgramWithSource(context, 1, new(&[]byte("kernel void idle(short unused) {}\x00")[0]), nil))
	Check(t, loader.BuildProgram(program, 0, nil, "", nil, nil))
	kernel := Got(loader.CreateKernel(program, "idle"))
	buffer := Got(loader.CreateBuffer(context, 0, 4100, nil))
	host, zero := unsafe.Pointer(new([1 << 16]byte)), new([3]loader.Size)

	err := breaks(t, loader.SetKernelArg(kernel, 0, 8, host), "arg-size")
	Check(t, loader.SetKernelArg(kernel, 0, suggested(t, err, "=")[0][0], host))

	// The launches wait for ever, since the driver would compile the kernel anew for each local size.
	gate := Got(loader.CreateUserEvent(context))
	held := Got(loader.CreateCommandQueue(context, device, 0))
	launch := func(global, local []loader.Size) error {
		return loader.EnqueueNDRangeKernel(held, kernel, uint32(len(global)), nil, &global[0], &local[0], 1, &gate, nil)
	}
	random, refused := rand.New(rand.NewPCG(3, 4)), 0
	for range 300 {
		var global, local []loader.Size
		for range 1 + random.IntN(3) {
			side := 1 + random.IntN(1<<random.IntN(14))
			global, local = append(global, loader.Size(side*(1+random.IntN(4))+random.IntN(2)*random.IntN(50))), append(local, loader.Size(side))
		}
		if err = launch(global, local); err == nil {
			continue
		}
		refused++
		for _, better := range suggested(t, breaks(t, err, "group-uneven", "group-too-big", "group-dimension-too-big"), "a local size of") {
			Check(t, launch(global, better))
		}
		if strings.Contains(err.Error(), "round the global size") {
			Check(t, launch(suggested(t, err, "up to")[0], local))
		}
	}
	if refused < 100 {
		t.Errorf("only %d launches were refused", refused)
	}

	read := func(size loader.Size) error {
		return loader.EnqueueReadBuffer(queue, buffer, loader.CL_TRUE, 100, size, host, 0, nil, nil)
	}
	Check(t, read(suggested(t, breaks(t, read(5000), "buffer-range"), "at most")[0][0]))

	fill := func(size loader.Size) error {
		return loader.EnqueueFillBuffer(queue, buffer, host, 16, 0, size, 0, nil, nil)
	}
	for _, size := range suggested(t, breaks(t, fill(100), "fill-alignment"), "pass") {
		Check(t, fill(size[0]))
	}

	part := func(origin loader.Size) error {
		return errorOf(loader.CreateSubBuffer(buffer, 0, loader.CL_BUFFER_CREATE_TYPE_REGION, unsafe.Pointer(&[2]loader.Size{origin, 64})))
	}
	for _, origin := range suggested(t, breaks(t, part(1001), "sub-buffer-alignment"), "sub-buffer at") {
		Check(t, part(origin[0]))
	}

	rectangle := func(rows, pitch loader.Size) error {
		return loader.EnqueueReadBufferRect(queue, buffer, loader.CL_TRUE, &zero[0], &zero[0], &[]loader.Size{100, rows, 1}[0], pitch, 0, 0, 0, host, 0, nil, nil)
	}
	Check(t, rectangle(suggested(t, breaks(t, rectangle(100, 164), "rect-range"), "at most")[0][0], 164))
	Check(t, rectangle(2, suggested(t, breaks(t, rectangle(2, 25), "rect-pitch"), "at least")[0][0]))

	image := func(width loader.Size) error {
		return errorOf(loader.CreateImage2D(context, 0, &loader.ImageFormat{ImageChannelOrder: loader.CL_RGBA, ImageChannelDataType: loader.CL_FLOAT}, width, 1, 0, nil))
	}
	Check(t, image(suggested(t, breaks(t, image(1<<20), "image-size"), "at most")[0][0]))

	extensions := func(size loader.Size) error {
		return loader.GetDeviceInfo(device, loader.CL_DEVICE_EXTENSIONS, size, host, nil)
	}
	Check(t, extensions(suggested(t, breaks(t, extensions(4), "query-size"), "room for")[0][0]))

	Check(t, tracer.Stop())
	findings := traced.Summarize(t, path).Findings
	if i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Rule == "buffer-range" }); i < 0 {
		t.Errorf("the trace has %s", findings)
	} else {
		Contains(t, findings[i].String(), "warning: suggestions_linux_test.go:", "buffer (4100 bytes) is from clCreateBuffer at suggestions_linux_test.go:")
	}
}
