package ccall_test

import (
	"runtime"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const source = `
#include <signal.h>
#include <stdlib.h>
typedef long L;
#define ARGS L a, L b, L c, L d, L e, L f, L g, L h, L i, L j, L k, L l, L m, L n, L o
#define SUM (a + 2*b + 3*c + 4*d + 5*e + 6*f + 7*g + 8*h + 9*i + 10*j + 11*k + 12*l + 13*m + 14*n + 15*o)
static void check_stack(void) { if ((L)__builtin_frame_address(0) % 16) abort(); }
int weigh(ARGS, L p) { check_stack(); return SUM + 16*p; }
L weigh_value(ARGS, int *status) { check_stack(); *status = -30; return SUM << 32; }
int count(int *counter, int status) { check_stack(); ++*counter; return status; }
L call_back(void (*f)(L, L), L key, int *status) { f(7, key); if (status) *status = -5; return 99; }
static void handler(int signal) {}
void take_signals(void) { signal(SIGUSR1, handler); signal(SIGSEGV, handler); signal(SIGFPE, handler); }
L handler_of(int signal) { struct sigaction a; sigaction(signal, 0, &a); return (L)a.sa_handler; }
int is_on_stack(int signal) { struct sigaction a; sigaction(signal, 0, &a); return !!(a.sa_flags & SA_ONSTACK); }
`

func open(t *testing.T) ccall.Library {
	return Got(ccall.OpenLibrary(Library(t, "libtest.so", source)))
}

func TestSixteenArguments(t *testing.T) {
	library := open(t)
	frame := ccall.Frame{Target: library.Symbol("weigh")}
	for i := range frame.Args {
		frame.Args[i] = uintptr(i + 1)
	}
	if got := frame.Status(16); got != 1496 {
		t.Errorf("status %d", got)
	}
	if done, got := ccall.Batch([]ccall.Frame{frame}); done != 0 || got != 1496 {
		t.Errorf("batch: %d, %d", done, got)
	}
	frame.Target = library.Symbol("weigh_value")
	if got := frame.Value(15); got != api.CL_INVALID_VALUE || frame.Result != 1240<<32 {
		t.Errorf("value %#x, status %d", frame.Result, got)
	}
}

func TestBatchStopsAtTheFirstError(t *testing.T) {
	count, counter := open(t).Symbol("count"), new(int32)
	defer ccall.Keep(unsafe.Pointer(counter))
	for failing := range 5 {
		frames, want := make([]ccall.Frame, 4), api.CL_SUCCESS
		for i := range frames {
			if frames[i].Target, frames[i].Args[0] = count, uintptr(unsafe.Pointer(counter)); i == failing {
				want = api.CL_INVALID_ARG_SIZE
				frames[i].Args[1] = uintptr(want)
			}
		}
		*counter = 0
		if done, status := ccall.Batch(frames); done != failing || status != want || int(*counter) != min(failing+1, 4) {
			t.Errorf("failing at %d: %d done, %d called, %v", failing, done, *counter, status)
		}
	}
}

func deepen(n int) byte {
	var pad [1024]byte
	if pad[n%len(pad)] = byte(n); n > 0 {
		return deepen(n-1) + pad[n/2%len(pad)]
	}
	runtime.GC()
	return 0
}

func TestCallbackMayMoveTheStack(t *testing.T) {
	target := open(t).Symbol("call_back")
	for name, call := range map[string]func(ccall.Frame) bool{
		"short": func(f ccall.Frame) bool { return f.Status(3) == 99 },
		"long":  func(f ccall.Frame) bool { return f.Status(9) == 99 },
		"value": func(f ccall.Frame) bool { return f.Value(2) == -5 && f.Result == 99 },
		"batch": func(f ccall.Frame) bool {
			done, status := ccall.Batch([]ccall.Frame{f})
			return done == 0 && status == 99
		},
	} {
		t.Run(name, func(t *testing.T) { // a new goroutine has a small stack
			var got uintptr
			callback := ccall.NewCallback(2, ccall.Once, func(args ccall.CallbackArgs) { got = args[0] + uintptr(deepen(2000))*0 })
			var local int
			before := uintptr(unsafe.Pointer(&local))
			if !call(ccall.Frame{Target: target, Args: api.Args{callback.Function, callback.Key}}) || got != 7 {
				t.Error("a result was lost")
			}
			if before == uintptr(unsafe.Pointer(&local)) {
				t.Error("the stack did not move, so the test shows nothing")
			}
		})
	}
}

func TestFreedCallbackDoesNothing(t *testing.T) {
	target, calls := open(t).Symbol("call_back"), 0
	callback := ccall.NewCallback(2, ccall.Repeating, func(ccall.CallbackArgs) { calls++ })
	for i := range 3 {
		if ccall.Call(target, callback.Function, callback.Key); i == 1 {
			callback.Free()
		}
	}
	if calls != 2 {
		t.Errorf("%d calls", calls)
	}
}

func TestThreadID(t *testing.T) {
	for range 20 {
		t.Run("", func(t *testing.T) {
			runtime.LockOSThread() // the thread ends with the goroutine, so the next has another
			if got := ccall.CurrentThread().ID(); got != ccall.SystemThreadID() {
				t.Errorf("got %d, want %d", got, ccall.SystemThreadID())
			}
		})
	}
}

// Apple's arm64 packs the arguments that go on the stack. That makes no difference while no two narrow ones are neighbours there.
func TestStackArgumentsNeedNoPacking(t *testing.T) {
	const inRegisters = 8
	for _, f := range api.Funcs {
		if narrow := f.Narrow >> inRegisters; narrow&(narrow>>1) != 0 {
			t.Errorf("%s would get wrong arguments on macOS", f.Name)
		}
	}
}
