package script

import (
	"encoding/binary"
	"regexp"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Shared virtual memory has other addresses in a replay, so a pointer that is stored in data would lead nowhere.

// inspect notes which of the call's data hold the address of a live allocation.
func (d *decoder) inspect() error {
	clear(d.withPointers)
	if !d.Process.HasAllocations() {
		return nil
	}
	for i := range d.data {
		data := &d.data[i]
		if data.Role != record.Input && data.Role != record.SharedBefore || !data.IsWhole() {
			continue
		}
		for index := range data.Positions() {
			piece, err := d.script.Store.Piece(&data.Blob, index)
			if err != nil {
				return err
			}
			if d.findsPointer(piece) {
				d.withPointers[data.Data] = true
				break
			}
		}
	}
	return nil
}

func (d *decoder) holdsPointer(data *tracefile.Data) bool { return d.withPointers[data.Data] }

func (d *decoder) findsPointer(data []byte) bool {
	for ; len(data) >= 8; data = data[8:] {
		if word := binary.LittleEndian.Uint64(data); word >= d.process.lowest && word < d.process.highest && d.Process.AllocationAt(word) != nil {
			return true
		}
	}
	return false
}

// storedPointer matches a pointer in a struct, a pointer to a pointer, and a cast to a global pointer.
var storedPointer = regexp.MustCompile(`struct[^{};]*\{[^}]*\*|\*\s*(__)?global\b|\w\s*\*\s*\*\s*\w|typedef[^;{]*\*|\([^()]*\bglobal\b[^(),]*\*\s*\)|\([^()]*__global\b[^(),]*\*\s*\)`)

// mayFollowPointers tells a stored pointer from one that was merely left in memory that the program never initialised.
func (p *Program) mayFollowPointers() bool {
	for _, u := range p.units {
		if u.source == "" || u.headers != nil || u.embedded != nil || storedPointer.MatchString(u.source) {
			return true
		}
	}
	return false
}
