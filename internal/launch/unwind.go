//go:build linux

package launch

// DWARF's instructions for call frames.
const (
	advance     = 0x40 // by the bytes in its low bits
	savedAt     = 0x80 // the register in its low bits, so many words below the frame
	defineFrame = 0x0c // as a register plus an offset
)

// frame gives the rules for unwinding through a range of code.
type frame struct {
	start, end uint64
	rules      []byte
}

// frames describes the stubs, the entry, and around it Go's code, which keeps a chain of frame pointers.
func (m *machine) frames(entryStart, entryEnd, textEnd uint64) []frame {
	chain := []byte{defineFrame, m.framePointer, 16, savedAt | m.framePointer, 2, savedAt | m.returnAddress, 1}
	return []frame{{stubsAddress, imageAddress, nil}, {imageAddress, entryStart, chain}, {entryStart, entryEnd, m.entry}, {entryEnd, textEnd, chain}}
}

func indexSize(frames []frame) uint64 { return uint64(16 + 8*len(frames)) }

// unwindTables returns .eh_frame_hdr, for an address, and .eh_frame, which follows it.
func (m *machine) unwindTables(frames []frame, address uint64) (index, table []byte) {
	const relative32, unsigned32, fromIndex32, minusEight = 0x1b, 0x03, 0x3b, 0x78
	tableAddress := address + indexSize(frames)
	add := func(body []byte) {
		body = append(body, make([]byte, -(len(body)+4)&7)...)
		table = append(le.AppendUint32(table, uint32(len(body))), body...)
	}
	add(append([]byte{0, 0, 0, 0, 1, 'z', 'R', 0, 1, minusEight, m.returnAddress, 1, relative32}, m.atCall...))

	index = le.AppendUint32([]byte{1, relative32, unsigned32, fromIndex32}, uint32(tableAddress-(address+4)))
	index = le.AppendUint32(index, uint32(len(frames)))
	for _, f := range frames {
		here := tableAddress + uint64(len(table))
		index = le.AppendUint32(le.AppendUint32(index, uint32(f.start-address)), uint32(here-address))
		body := le.AppendUint32(le.AppendUint32(nil, uint32(len(table)+4)), uint32(f.start-(here+8)))
		add(append(append(le.AppendUint32(body, uint32(f.end-f.start)), 0), f.rules...))
	}
	return index, le.AppendUint32(table, 0)
}
