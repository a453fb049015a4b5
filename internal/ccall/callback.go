package ccall

import (
	"sync"
	"sync/atomic"

	"github.com/ebitengine/purego"

	"github.com/cleat-cl/cleat/internal/api"
)

// Callback is a Go function as C sees it: a function pointer and its user_data.
// purego can make only 2,000 function pointers and never frees one, so callbacks share them.
type Callback struct{ Function, Key uintptr }

// CallbackArgs holds the arguments that precede user_data.
type CallbackArgs [3]uintptr

// Lifetime says how often C may call a callback.
type Lifetime bool

// A Once callback frees itself when it is called.
const (
	Once      Lifetime = true
	Repeating Lifetime = false
)

type registration struct {
	run      func(CallbackArgs)
	lifetime Lifetime
}

var (
	registrations sync.Map // key to registration
	lastKey       atomic.Uintptr
)

// entries holds a C function for each number of arguments, the last of which is user_data.
var entries = sync.OnceValue(func() [5]uintptr {
	return [5]uintptr{
		// A native kernel has no user_data. Its key is the first word of its argument block.
		1: purego.NewCallback(func(block uintptr) uintptr { return deliver(api.Word(block, 0), CallbackArgs{block}) }),
		2: purego.NewCallback(func(a, key uintptr) uintptr { return deliver(key, CallbackArgs{a}) }),
		3: purego.NewCallback(func(a, b, key uintptr) uintptr { return deliver(key, CallbackArgs{a, b}) }),
		4: purego.NewCallback(func(a, b, c, key uintptr) uintptr { return deliver(key, CallbackArgs{a, b, c}) }),
	}
})

// NewCallback registers run as a C function of n arguments.
func NewCallback(n int, lifetime Lifetime, run func(CallbackArgs)) Callback {
	key := lastKey.Add(1)
	registrations.Store(key, registration{run, lifetime})
	return Callback{entries()[n], key}
}

// Free forgets the callback. Keys are not reused, so a late call does nothing.
func (c Callback) Free() { registrations.Delete(c.Key) }

// deliver runs the callback with a key. C ignores the result, but on Windows a callback must have one.
func deliver(key uintptr, args CallbackArgs) uintptr {
	value, ok := registrations.Load(key)
	if !ok {
		return 0
	}
	r := value.(registration)
	if r.lifetime == Once {
		registrations.Delete(key)
	}
	r.run(args)
	return 0
}

// LiveCallbacks counts the callbacks that are registered.
func LiveCallbacks() (n int) {
	for range registrations.Range {
		n++
	}
	return n
}

// Export returns a C function pointer that passes its arguments to run. It is never freed.
// The arguments beyond those that C passed are undefined.
func Export(run func(*api.Args) uintptr) uintptr {
	return purego.NewCallback(func(a, b, c, d, e, f, g, h, i, j, k, l, m, n uintptr) uintptr {
		return run(&api.Args{a, b, c, d, e, f, g, h, i, j, k, l, m, n})
	})
}
