package explain

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Live returns a call that this process has just made. What its pointers lead to must stay in place while it is explained.
func Live(id api.ID, args *api.Args, status api.Status) *Call {
	f := &api.Funcs[id]
	c := &Call{ID: id, Status: status, Args: mapped(args[:len(f.Params)], func(arg uintptr) uint64 { return uint64(arg) })}
	c.Input = func(i int) ([]byte, bool) {
		p, address := &f.Params[i], args[i]
		if f.Inputs&(1<<i) == 0 || address < bare.PageSize || p.Shape == api.Strings {
			return nil, false
		}
		count := p.Len(args)
		switch p.Shape {
		case api.String:
			return bare.CString(address, record.MaxTextBytes), true
		case api.Properties:
			count = api.PropertyWords(address)
		}
		// The count may be the very mistake, and lead past the program's memory.
		size := count * uintptr(p.Size)
		if count > record.MaxArrayBytes || p.Fixed != 0 && count > uintptr(p.Fixed) || bare.Reach(address, size, false) < size {
			return nil, false
		}
		return unsafe.Slice(api.Pointer[byte](address), size), true
	}
	return c
}
