package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// A trace keeps no more than this of what one argument points at, and marks the rest with a [Cut].
const (
	// MaxArrayBytes is low because a larger size is more likely a mistake, which the driver will refuse, than the truth.
	MaxArrayBytes = 256 << 10
	// MaxTextBytes is for a program's IL, and for all the strings of one argument.
	MaxTextBytes = 32 << 20
	maxStrings   = 1 << 20
)

// Enter records a call that begins now. It publishes the raw arguments before it follows any pointer, so a crash cannot lose them.
//
// If the function is [api.Direct] and its first argument identifies one of the platforms, Enter completes the entry and
// returns that platform. Otherwise it returns nil, and the caller must complete the entry with Inputs. The platforms may be nil.
func (l *Lane) Enter(id api.ID, args *api.Args, site uintptr, now uint64, platforms *dispatch.Registry) *dispatch.Platform {
	if l.cursor >= l.limit {
		if !l.makeRoom() {
			return nil
		}
		now = l.Now() // a wait for room is not part of the call
	}
	f, r := &api.Funcs[id], l.record()
	head, used := NewHead(Entry, id, len(f.Params), l.Thread), EntryWords+len(f.Params)
	r[0], r[TimeWord], r[OriginWord] = uint64(head), now, uint64(site)&(1<<PlatformShift-1)
	raw := (*api.Args)(unsafe.Pointer(&r[EntryWords]))
	raw[0], raw[1], raw[2], raw[3] = args[0], args[1], args[2], args[3]
	for i := 4; i < min(len(f.Params), api.MaxArgs); i++ {
		raw[i] = args[i]
	}
	publish(&l.ring.Draft, l.position()+uint64(used))

	var p *dispatch.Platform
	if f.Traits&api.Direct != 0 && platforms != nil {
		p = platforms.Sole(dispatch.TableOf(args[0]))
	}
	if p == nil {
		l.head, l.used = head, used
		return nil
	}
	r[OriginWord] |= uint64(p.Number) << PlatformShift
	// Most inputs are NULL, or a single number or handle.
	for set := f.Inputs; set != 0; set = set.Rest() {
		i := set.First()
		if args[i] == 0 {
			continue
		}
		param, value, ok := &f.Params[i], uint64(0), false
		count := param.Len(args)
		size := count * uintptr(param.Size)
		if count <= 8 && (param.Shape <= api.Array || param.Shape == api.Argument) {
			value, ok = small(args[i], size)
		}
		if !ok {
			l.head, l.used = head, used
			l.putInputs(f, set, args)
			return p
		}
		r[uint8(used)], r[uint8(used+1)] = uint64(i)|uint64(size)<<32, value
		used += 2
	}
	l.commitAs(head, used)
	return p
}

// Inputs completes an entry. It adds what the arguments point at, and the Number of the platform that gets the call, or 0.
func (l *Lane) Inputs(f *api.Func, args *api.Args, platform uint32) {
	for ; l != nil; l = l.Twin {
		if !l.lost {
			l.record()[OriginWord] |= uint64(platform) << PlatformShift
			l.putInputs(f, f.Inputs, args)
		}
	}
}

func (l *Lane) putInputs(f *api.Func, set api.ParamSet, args *api.Args) {
	for ; set != 0; set = set.Rest() {
		i := set.First()
		address := args[i]
		if address < bare.PageSize {
			continue
		}
		switch p := &f.Params[i]; p.Shape {
		case api.String:
			l.putText(i, bare.CString(address, unlimited))
		case api.Strings:
			l.putStrings(i, p, args)
		case api.Properties:
			l.putArray(i, p, address, api.PropertyWords(address), MaxArrayBytes)
		default:
			limit := uintptr(MaxArrayBytes)
			if f.Creates == api.Program && p.Size == 1 { // the intermediate language, such as SPIR-V
				limit = MaxTextBytes
			}
			l.putArray(i, p, address, p.Len(args), limit)
		}
	}
	if !l.lost {
		l.commit()
	}
}

// small reads an aligned value of four or eight bytes, and reports whether it is one.
func small(address, size uintptr) (uint64, bool) {
	switch {
	case address < bare.PageSize || address&(size-1) != 0:
	case size == 4:
		return uint64(*api.Pointer[uint32](address)), true
	case size == 8:
		return *api.Pointer[uint64](address), true
	}
	return 0, false
}

// ReturnStatus is a faster Return, for a call that gives back nothing but a status. If it reports false, call Return.
// It builds the record in one expression, so that the compiler inlines it.
func (l *Lane) ReturnStatus(id api.ID, status api.Status, now uint64) bool {
	if l.cursor >= l.limit {
		return false
	}
	*(*[ShortWords]uint64)(*(*unsafe.Pointer)(unsafe.Pointer(&l.cursor))) = [...]uint64{uint64(Return)<<kindShift | ShortWords | uint64(id)<<funcShift | uint64(status)<<valueShift, now}
	l.cursor += 8 * ShortWords
	publish(&l.ring.Head, l.position())
	return true
}

// Return records the end of the innermost open call, which came at the time now.
func (l *Lane) Return(id api.ID, args *api.Args, status api.Status, result uintptr, now uint64) {
	for ; l != nil; l, now = l.twinAt(now) {
		if l.hasRoom() {
			l.open(NewHead(Return, id, 0, uint32(status)), now, ShortWords)
			l.putResults(&api.Funcs[id], args, status, result)
		}
		l.endCall()
	}
}

// endCall publishes a return, or counts its call as lost.
func (l *Lane) endCall() {
	if l.lost {
		l.File.countLoss(l.cause)
	} else {
		l.commit()
	}
}

// Abandon closes the innermost open call, which longjmp or an exception has left and which will never return.
func (l *Lane) Abandon(id api.ID) {
	for ; l != nil; l = l.Twin {
		if l.hasRoom() {
			l.open(NewHead(Return, id, abandoned, 0), l.Now(), ShortWords)
		}
		l.endCall()
	}
}

func (l *Lane) putResults(f *api.Func, args *api.Args, status api.Status, result uintptr) {
	if f.Returns == api.ReturnsValue {
		l.putWord(ResultItem, 8, uint64(result))
	}
	for set := f.Outputs; set != 0 && status == api.CL_SUCCESS; set = set.Rest() {
		if i := set.First(); args[i] >= bare.PageSize {
			l.putOutput(i, &f.Params[i], args)
		}
	}
}

func (l *Lane) putOutput(i int, p *api.Param, args *api.Args) {
	n := p.Written(args)
	// Only the answer is kept. The program's buffer is often larger, and the rest of it may hold private data.
	if p.Query != api.None && n > 8 {
		switch q := api.FindQuery(args[p.Query]); {
		case q == nil:
		case q.Text:
			l.putText(i, bare.CString(args[i], n))
			return
		case !q.Array:
			n = min(n, uintptr(q.Size))
		}
	}
	l.putArray(i, p, args[i], n, MaxArrayBytes)
}

const unlimited = ^uintptr(0)

func (l *Lane) putArray(i int, p *api.Param, address, count, limit uintptr) {
	if p.Fixed != 0 && count > uintptr(p.Fixed) {
		return // the driver will refuse it
	}
	size := count * uintptr(p.Size)
	if count > limit || size > limit {
		l.putCut(i, size, 0)
	} else if value, ok := small(address, size); ok {
		l.putWord(Item(i), uint64(size), value)
	} else if readable(address, size) {
		l.put(Item(i), bytesAt(address, size))
	}
}

func (l *Lane) putText(i int, text []byte) {
	l.put(Item(i), text[:min(len(text), MaxTextBytes)])
	if len(text) > MaxTextBytes {
		l.putCut(i, uintptr(len(text)), MaxTextBytes)
	}
}

// putCut marks an argument that is not whole. The item begins a record, so that a reader need not search every call for one.
//
//go:noinline
func (l *Lane) putCut(i int, size, kept uintptr) {
	l.spill()
	l.put(CutItem, Bytes(&Cut{Param: uint64(i), Bytes: uint64(size), Kept: uint64(kept)}))
}

// putStrings makes an item of each string.
func (l *Lane) putStrings(i int, p *api.Param, args *api.Args) {
	count, lengths := p.Len(args), uintptr(0)
	if p.Other != api.None {
		lengths = args[p.Other]
	}
	if count > maxStrings {
		l.putCut(i, 0, 0)
		return
	}
	if !readable(args[i], 8*count) || lengths != 0 && !readable(lengths, 8*count) {
		return
	}
	var size, kept uintptr
	for j := range count {
		address, length := api.Word(args[i], j), uintptr(0)
		if lengths != 0 {
			length = api.Word(lengths, j)
		}
		if address < bare.PageSize {
			length = 0
		} else if length == 0 {
			length = uintptr(len(bare.CString(address, unlimited)))
		} else if !readable(address, min(length, MaxTextBytes-kept)) {
			length = 0
		}
		part := min(length, MaxTextBytes-kept)
		l.put(Item(i), bytesAt(address, part))
		size, kept = size+length, kept+part
	}
	if kept < size {
		l.putCut(i, size, kept)
	}
}

func bytesAt(address, size uintptr) []byte { return unsafe.Slice(api.Pointer[byte](address), size) }

// readable checks the pages of a range after its first. A bad pointer would crash the driver too,
// but a driver may refuse a bad size without reading anything.
func readable(address, size uintptr) bool {
	onFirstPage := min(size, bare.PageSize-address%bare.PageSize)
	return bare.Reach(address+onFirstPage, size-onFirstPage, false) == size-onFirstPage
}

// Describe records what a reader cannot learn from the calls: a kernel's name, or an image's bytes per pixel.
// The entries are the dispatch table of the object's platform.
func (l *Lane) Describe(ask *dispatch.Asker, entries *[api.NumFuncs]uintptr, kind api.Object, handle uintptr) {
	var name []byte
	var pixelSize uintptr
	if kind == api.Kernel {
		name, _ = ask.Text(entries[api.GetKernelInfo], handle, api.CL_KERNEL_FUNCTION_NAME)
	} else {
		pixelSize = ask.Word(entries[api.GetImageInfo], handle, api.CL_IMAGE_ELEMENT_SIZE)
	}
	for ; l != nil; l = l.Twin {
		if !l.hasRoom() {
			continue
		}
		l.open(NewHead(Object, 0, 0, 0), l.Now(), ObjectWords)
		l.record()[HandleWord] = uint64(handle)
		if kind == api.Kernel {
			l.put(NameItem, name[:min(len(name), 8*(MaxRecordWords-ObjectWords-1))])
		} else {
			l.putWord(PixelSizeItem, 8, uint64(pixelSize))
		}
		l.commit()
	}
}

// MarkLeftOver adds an Object record with a LeftOverItem.
func (l *Lane) MarkLeftOver(handle uintptr) {
	for ; l != nil; l = l.Twin {
		if l.hasRoom() {
			l.open(NewHead(Object, 0, 0, 0), l.Now(), ObjectWords)
			l.record()[HandleWord] = uint64(handle)
			l.putWord(LeftOverItem, 8, 1)
			l.commit()
		}
	}
}

// DescribeCreated describes what a successful call with the Describe trait has made. It precedes Return.
func (l *Lane) DescribeCreated(ask *dispatch.Asker, entries *[api.NumFuncs]uintptr, f *api.Func, args *api.Args, result uintptr) {
	if f.Creates != api.NoObject && result != 0 {
		l.Describe(ask, entries, f.Creates, result)
	}
	if list := args[2]; f == &api.Funcs[api.CreateKernelsInProgram] && list != 0 {
		// The driver is asked how many kernels it made, because the program need not have asked, and the rest of its array is not initialised.
		for i := range min(args[1], ask.KernelCount(entries[api.CreateKernelsInProgram], args[0])) {
			l.Describe(ask, entries, api.Kernel, api.Word(list, i))
		}
	}
}
