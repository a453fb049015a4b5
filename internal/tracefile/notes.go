package tracefile

import (
	"encoding/binary"

	"github.com/cleat-cl/cleat/internal/record"
)

// Note holds the facts about one thing.
type Note struct {
	Kind    record.ChunkKind
	Process uint32
	fields  map[record.Field]string
}

func parseNote(c *record.Chunk, payload []byte) Note {
	n := Note{Kind: c.Kind, Process: c.Process, fields: map[record.Field]string{}}
	for len(payload) >= 4 {
		field, length := binary.LittleEndian.Uint16(payload), int(binary.LittleEndian.Uint16(payload[2:]))
		end := min(4+length, len(payload))
		n.fields[record.Field(field)], payload = string(payload[4:end]), payload[end:]
	}
	return n
}

// Text returns a field, or "".
func (n Note) Text(field record.Field) string { return n.fields[field] }

// Number returns a field, or 0.
func (n Note) Number(field record.Field) uint64 {
	var word [8]byte
	copy(word[:], n.fields[field])
	return binary.LittleEndian.Uint64(word[:])
}
