package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/dispatch"
)

// What is larger than these limits is left out of a trace, because its size is more likely
// a mistake that the driver will refuse than the truth.
const (
	MaxArrayBytes = 256 << 10
	MaxTextBytes  = 32 << 20 // for all the strings of one parameter
)

// Enter records a call's raw arguments. It follows no pointer, so it comes before all that might crash.
// Inputs must follow.
func (l *Lane) Enter(id api.ID, args *api.Args, site uintptr) {
	if !l.hasRoom() {
		return
	}
	n, r := len(api.Funcs[id].Params), l.record()
	l.open(NewHead(Entry, id, n, l.Thread), l.File.Now(), EntryWords+n)
	r[0], r[SiteWord], r[PlatformWord] = uint64(l.head), uint64(site), 0
	for i, arg := range args[:n] {
		r[EntryWords+i] = uint64(arg)
	}
	publish(&l.ring.Draft, l.position()+uint64(l.used))
}

// Inputs completes the entry with the Number of the platform that gets the call, or 0,
// and with what its pointers lead to.
func (l *Lane) Inputs(id api.ID, args *api.Args, platform uint32) {
	if l.lost {
		return
	}
	l.record()[PlatformWord] = uint64(platform)
	f := &api.Funcs[id]
	for set := f.Inputs; set != 0; set = set.Rest() {
		i := set.First()
		p, address := &f.Params[i], args[i]
		switch {
		case address < pageSize:
		case p.Shape == api.String:
			l.put(Item(i), CString(address, MaxTextBytes))
		case p.Shape == api.Strings:
			l.putStrings(i, p, args)
		case p.Shape == api.Properties:
			l.putArray(i, p, address, api.PropertyWords(address))
		default:
			l.putArray(i, p, address, p.Len(args))
		}
	}
	if !l.lost {
		l.commit()
	}
}

// Return records the end of the innermost open call, which came at the time now.
func (l *Lane) Return(id api.ID, args *api.Args, status api.Status, result uintptr, now uint64) {
	if l.hasRoom() {
		l.open(NewHead(Return, id, 0, uint32(status)), now, ShortWords)
		f := &api.Funcs[id]
		if f.Returns == api.ReturnsValue {
			l.putWord(ResultItem, 8, uint64(result))
		}
		for set := f.Outputs; set != 0 && status == api.CL_SUCCESS; set = set.Rest() {
			if i := set.First(); args[i] >= pageSize {
				l.putOutput(i, &f.Params[i], args)
			}
		}
	}
	if l.lost {
		l.File.Header.Dropped.Add(1)
		return
	}
	l.commit()
}

func (l *Lane) putOutput(i int, p *api.Param, args *api.Args) {
	n := p.Written(args)
	// A caller's buffer is often larger than the answer, and the rest is not ours to keep.
	if p.Query != api.None && n > 8 {
		switch q := api.FindQuery(args[p.Query]); {
		case q == nil:
		case q.Text:
			l.put(Item(i), CString(args[i], min(n, MaxTextBytes)))
			return
		case !q.Array:
			n = min(n, uintptr(q.Size))
		}
	}
	l.putArray(i, p, args[i], n)
}

func (l *Lane) putArray(i int, p *api.Param, address, count uintptr) {
	if count > MaxArrayBytes || p.Fixed != 0 && count > uintptr(p.Fixed) {
		return
	}
	switch size := count * uintptr(p.Size); {
	case size > MaxArrayBytes || !readable(address, size):
	case size == 8:
		l.putWord(Item(i), 8, *api.Pointer[uint64](address))
	case size == 4:
		l.putWord(Item(i), 4, uint64(*api.Pointer[uint32](address)))
	default:
		l.put(Item(i), bytesAt(address, size))
	}
}

// putStrings makes an item of each string.
func (l *Lane) putStrings(i int, p *api.Param, args *api.Args) {
	count, lengths := p.Len(args), uintptr(0)
	if p.Other != api.None {
		lengths = args[p.Other]
	}
	if count > MaxArrayBytes/8 || !readable(args[i], 8*count) || lengths != 0 && !readable(lengths, 8*count) {
		return
	}
	budget := uintptr(MaxTextBytes)
	for j := range count {
		var text []byte
		switch address := api.Word(args[i], j); {
		case address < pageSize:
		case lengths == 0 || api.Word(lengths, j) == 0:
			text = CString(address, budget)
		case api.Word(lengths, j) <= budget && readable(address, api.Word(lengths, j)):
			text = bytesAt(address, api.Word(lengths, j))
		}
		budget -= uintptr(len(text))
		l.put(Item(i), text)
	}
}

func bytesAt(address, size uintptr) []byte { return unsafe.Slice(api.Pointer[byte](address), size) }

// readable trusts a pointer but not the size that comes with it: a driver checks sizes before it reads.
func readable(address, size uintptr) bool {
	for page := address&^(pageSize-1) + pageSize; page < address+size; page += pageSize {
		if !pageReadable(page) {
			return false
		}
	}
	return true
}

// Describe records what a reader cannot learn from the calls: a kernel's name, or an image's bytes per pixel.
// It asks through entries, which is a table that can handle the object.
func (l *Lane) Describe(ask *dispatch.Asker, entries *[api.NumFuncs]uintptr, kind api.Object, handle uintptr) {
	var name []byte
	var pixelSize uintptr
	if kind == api.Kernel {
		name, _ = ask.Text(entries[api.GetKernelInfo], handle, api.CL_KERNEL_FUNCTION_NAME)
	} else {
		pixelSize = ask.Word(entries[api.GetImageInfo], handle, api.CL_IMAGE_ELEMENT_SIZE)
	}
	if !l.hasRoom() {
		return
	}
	l.open(NewHead(Object, 0, 0, 0), l.File.Now(), ObjectWords)
	l.record()[HandleWord] = uint64(handle)
	if kind == api.Kernel {
		l.put(NameItem, name[:min(len(name), 8*(MaxRecordWords-ObjectWords-1))])
	} else {
		l.putWord(PixelSizeItem, 8, uint64(pixelSize))
	}
	l.commit()
}

// DescribeCreated describes what a successful call with the Describe trait has made. It precedes Return.
func (l *Lane) DescribeCreated(ask *dispatch.Asker, entries *[api.NumFuncs]uintptr, f *api.Func, args *api.Args, result uintptr) {
	if f.Creates != api.NoObject && result != 0 {
		l.Describe(ask, entries, f.Creates, result)
	}
	for set := f.Outputs; set != 0; set = set.Rest() {
		if p, list := &f.Params[set.First()], args[set.First()]; p.New && list != 0 {
			for i := range p.Written(args) {
				l.Describe(ask, entries, p.Object, api.Word(list, i))
			}
		}
	}
}
