package invoke

import (
	"errors"
	"sync"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
)

// SettleCallback follows a call that was given a callback, and arranges for it to be freed
// if C will not call it, or will call it many times.
func SettleCallback(id api.ID, callback ccall.Callback, result uintptr, err error) {
	switch {
	case callback.Function == 0:
	case errors.Is(err, api.CL_BUILD_PROGRAM_FAILURE), errors.Is(err, api.CL_COMPILE_PROGRAM_FAILURE), errors.Is(err, api.CL_LINK_PROGRAM_FAILURE):
		// A build that has failed still reports that it is over.
	case err != nil:
		callback.Free()
	case api.Funcs[id].Creates == api.Context:
		freeWithContext(callback, result)
	}
}

// contextCallbacks maps a context to its callback, on platforms that do not tell when a context ends.
var contextCallbacks sync.Map

func freeWithContext(callback ccall.Callback, context uintptr) {
	if p, _ := rules.Platforms.Owner(context); p != nil && p.Entries[api.SetContextDestructorCallback] != 0 {
		end := ccall.NewCallback(2, ccall.Once, func(ccall.CallbackArgs) { callback.Free() })
		if api.Status(ccall.Call(p.Entries[api.SetContextDestructorCallback], context, end.Function, end.Key)) == api.CL_SUCCESS {
			return
		}
		end.Free()
	}
	// A new context at the same address proves that the old one has ended.
	if old, ok := contextCallbacks.Swap(context, callback); ok {
		old.(ccall.Callback).Free()
	}
}
