package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Remark adds an item to the innermost open call, whose entry is complete. The time is no later than its return's.
func (l *Lane) Remark(id api.ID, item Item, data []byte, now uint64) {
	if l.hasRoom() {
		l.open(NewHead(More, id, 0, 0), now, ShortWords)
		l.put(item, data)
		l.commit()
	}
}

// Executed records the times of a command.
func (l *Lane) Executed(times *Times, every uint32) {
	if l.hasRoom() {
		l.open(NewHead(Executed, 0, 0, every), l.Now(), ShortWords+int(unsafe.Sizeof(*times)/8))
		*(*Times)(unsafe.Pointer(&l.record()[ShortWords])) = *times
		l.commit()
	}
}
