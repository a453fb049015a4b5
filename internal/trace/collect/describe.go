package collect

import (
	"encoding/binary"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// description is what later calls need to know of an object when the call that made it has been trimmed away.
type description struct {
	handle, time uint64
	item         record.Item
	data         string
}

type object struct {
	process uint32
	handle  uint64
}

// descriptions remembers what has been written, to leave out repeats.
// A program that makes a kernel for each launch gets the same few handles again and again.
type descriptions struct {
	latest map[object]description
	bytes  int64 // that they take in the file
}

// maxDescribed bounds the memory for finding repeats.
const maxDescribed = 1 << 16

func appendDescriptions(list []description, c *tracefile.Call, time uint64) []description {
	add := func(handle uint64, item record.Item, data []byte) {
		list = append(list, description{handle, time, item, string(data[:min(len(data), 8*(record.MaxRecordWords-record.ObjectWords-1))])})
	}
	if c.Kind == record.Object {
		for item, data := range c.Items() {
			add(c.Args[0], item.Tag(), data)
		}
	}
	if !c.Returned || c.Status != api.CL_SUCCESS || int(c.Func) >= api.NumFuncs || len(c.Args) < 2 {
		return list
	}
	switch f := &api.Funcs[c.Func]; {
	case c.Func == api.CreateKernel:
		kernel, _ := c.Word(record.ResultItem)
		name, _ := c.Captured(1)
		add(kernel, record.NameItem, name)
	case f.Creates == api.Queue:
		queue, _ := c.Word(record.ResultItem)
		add(queue, tracefile.DeviceItem, record.WordBytes(c.Args[1:2]))
	case c.Func == api.CreateContext:
		context, _ := c.Word(record.ResultItem)
		devices, _ := c.Captured(2)
		add(context, tracefile.DeviceItem, devices[:min(len(devices), 8)])
	case c.Func == api.CreateSubDevices || c.Func == api.CreateSubDevicesEXT:
		for parts, _ := c.Captured(record.Item(f.Outputs.First())); len(parts) >= 8; parts = parts[8:] {
			add(binary.LittleEndian.Uint64(parts), tracefile.DeviceItem, record.WordBytes(c.Args[:1]))
		}
	}
	return list
}

// records returns an Object record for each description that has not been written before.
func (s *descriptions) records(process uint32, list []description) (words []uint64) {
	for _, d := range list {
		key := object{process, d.handle}
		if old := s.latest[key]; old.item == d.item && old.data == d.data && old.time <= d.time {
			continue
		}
		if len(s.latest) == maxDescribed {
			clear(s.latest)
		}
		s.latest[key] = d
		data := make([]uint64, (len(d.data)+7)/8)
		copy(record.WordBytes(data), d.data)
		head := record.NewHead(record.Object, 0, 0, 0).WithWords(record.ObjectWords + 1 + len(data))
		words = append(append(words, uint64(head), d.time, d.handle, uint64(d.item)|uint64(len(d.data))<<32), data...)
	}
	return words
}
