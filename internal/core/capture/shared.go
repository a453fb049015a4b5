package capture

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// The host can change some memory without a call: that of a CL_MEM_USE_HOST_PTR object, and fine-grained shared virtual memory.
// Here such memory is called shared. It is captured when commands stop using it, and again when the next one starts to,
// so that the difference is the host's work. Its key is the object's handle, or the allocation's address.

func (cp *Capturer) createMemory(c *Call, f *api.Func, handle uintptr) {
	key, flags := uintptr(0), f.Arg(c.Given, "flags")
	switch description := f.Arg(c.Given, "image_desc"); {
	case c.ID == api.CreateSubBuffer:
		key = cp.keyOf(c.Given[0])
	case description != 0 && api.Pointer[api.ImageDesc](description).Buffer != 0:
		key = cp.keyOf(api.Pointer[api.ImageDesc](description).Buffer)
	case f.Host == api.None || c.Given[f.Host] == 0 || flags&(api.CL_MEM_COPY_HOST_PTR|api.CL_MEM_USE_HOST_PTR) == 0:
	case flags&api.CL_MEM_USE_HOST_PTR != 0 && description == 0 && cp.allocationAt(c.Given[f.Host]) != 0:
		key = cp.keyOf(cp.allocationAt(c.Given[f.Host])) // the buffer is a view of shared virtual memory
	default:
		host := check.HostBox(c.Thread.Ask, f, c.Given, c.Platform, handle)
		if c.remark(record.Input, 0, host, false); flags&api.CL_MEM_USE_HOST_PTR != 0 {
			key = cp.share(handle, host)
		}
	}
	cp.keys.Set(handle, uint64(key)) // also with 0, since drivers reuse handles
}

func (cp *Capturer) keyOf(object uintptr) uintptr {
	if object == 0 {
		return 0
	}
	return uintptr(cp.keys.Get(object))
}

func (cp *Capturer) sharedAt(key uintptr) *entry {
	return api.Pointer[entry](uintptr(cp.shared.Get(key)))
}

// share returns the key.
func (cp *Capturer) share(key uintptr, host api.Box) uintptr {
	cp.lock.Lock()
	if e := cp.sharedAt(key); e != nil {
		e.host = host
	} else {
		cp.shared.Set(key, uint64(uintptr(unsafe.Pointer(cp.newEntry(&entry{host: host})))))
	}
	cp.lock.Unlock()
	cp.anyShared.Store(true)
	return key
}

func (cp *Capturer) allocate(c *Call, address uintptr) {
	host, key := span(address, c.Given[2]), uintptr(0)
	if cp.add(&cp.allocations, &entry{host: host}); c.Given[1]&api.CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 {
		key = cp.share(address, host)
	}
	cp.keys.Set(address, uint64(key))
}

func (cp *Capturer) free(address uintptr) { cp.take(&cp.allocations, address) }

// allocationAt returns the start of the shared virtual memory that holds an address, or 0.
func (cp *Capturer) allocationAt(address uintptr) (start uintptr) {
	cp.lock.Lock()
	for e := cp.allocations.first; e != nil && start == 0; e = e.next {
		if uint64(address)-e.host.Offset < e.host.Width {
			start = uintptr(e.host.Offset)
		}
	}
	cp.lock.Unlock()
	return start
}

// argumentSlot returns where Capturer.keys has a kernel's argument. No address has the bits that it sets.
func argumentSlot(kernel, index uintptr) uintptr { return kernel ^ (index+2)<<48 }

// countSlot returns where it has the number of those arguments that may be shared memory.
func countSlot(kernel uintptr) uintptr { return kernel ^ 1<<48 }

func (cp *Capturer) setArgument(c *Call) {
	kernel, index, key := c.Given[0], c.Given[1], uintptr(0)
	if c.ID != api.SetKernelArg {
		key = cp.keyOf(cp.allocationAt(c.Given[2]))
	} else if c.Given[2] == 8 && c.Given[3] >= bare.PageSize {
		key = cp.keyOf(api.Word(c.Given[3], 0))
	}
	if cp.keys.Set(argumentSlot(kernel, index), uint64(key)); key != 0 && index >= cp.keyOf(countSlot(kernel)) {
		cp.keys.Set(countSlot(kernel), uint64(index+1))
	}
}

func (cp *Capturer) cloneArguments(original, clone uintptr) {
	count := cp.keyOf(countSlot(original))
	cp.keys.Set(countSlot(clone), uint64(count))
	for i := range count {
		cp.keys.Set(argumentSlot(clone, i), cp.keys.Get(argumentSlot(original, i)))
	}
}

// places returns how many of a command's parameters, or of its kernel's, may lead to shared memory.
func (cp *Capturer) places(c *Call) uintptr {
	if f := &api.Funcs[c.ID]; f.Traits&api.Launches == 0 {
		return uintptr(len(f.Params))
	}
	return cp.keyOf(countSlot(c.Given[1]))
}

// usedAt returns the key of the shared memory in one of those places, or 0.
func (cp *Capturer) usedAt(c *Call, place uintptr) uintptr {
	f := &api.Funcs[c.ID]
	if f.Traits&api.Launches != 0 {
		return cp.keyOf(argumentSlot(c.Given[1], place))
	}
	switch p := &f.Params[place]; {
	case p.Shape != api.Value:
	case p.Object == api.Mem:
		return cp.keyOf(c.Given[place])
	case p.Name == "svm_ptr" || p.Name == "src_ptr" || p.Name == "dst_ptr":
		return cp.keyOf(cp.allocationAt(c.Given[place]))
	}
	return 0
}

// beforeSharedUse captures the shared memory that a command will use, unless an earlier one may still be changing it.
// It reports whether the command uses any.
func (cp *Capturer) beforeSharedUse(c *Call) (uses bool) {
	for place := range cp.places(c) {
		key := cp.usedAt(c, place)
		if key == 0 {
			continue
		}
		if !uses && cp.callbacks.Load() > 0 {
			cp.settle(c, true)
		}
		uses = true
		cp.lock.Lock()
		if e := cp.sharedAt(key); e != nil {
			if e.users++; e.users == 1 {
				c.remark(record.SharedBefore, uint64(key), e.host, false)
			}
		}
		cp.lock.Unlock()
	}
	return uses
}

// afterSharedUse leaves the memory in use until the command has ended, if there is one.
func (cp *Capturer) afterSharedUse(c *Call, enqueued bool) {
	for place := range cp.places(c) {
		key := cp.usedAt(c, place)
		if key == 0 || cp.sharedAt(key) == nil {
			continue
		}
		cp.lock.Lock()
		host := cp.sharedAt(key).host
		cp.lock.Unlock()
		if !enqueued || !cp.await(c, record.SharedAfter, uint64(key), host) {
			cp.lock.Lock()
			cp.dropUser(uint64(key))
			cp.lock.Unlock()
		}
	}
}

// dropUser reports whether the last command that used some shared memory has ended. The caller holds the lock.
func (cp *Capturer) dropUser(key uint64) bool {
	e := cp.sharedAt(uintptr(key))
	e.users = max(e.users-1, 0) // another thread may have changed a kernel's argument during its launch
	return e.users == 0
}
