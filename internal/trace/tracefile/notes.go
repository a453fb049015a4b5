package tracefile

import (
	"encoding/binary"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// Note holds the facts about one thing.
type Note struct {
	Kind    record.ChunkKind
	Process uint32
	Ticks   uint64 // when it was written
	fields  string
}

func parseNote(c *record.Chunk, payload []byte) Note {
	return Note{c.Kind, c.Process, c.Clock.Ticks, string(payload)}
}

// Text returns a field, or "".
func (n Note) Text(field record.Field) string {
	for rest := n.fields; len(rest) >= 4; {
		head := binary.LittleEndian.Uint32([]byte(rest[:4]))
		end := min(4+int(head>>16), len(rest))
		if record.Field(head) == field {
			return rest[4:end]
		}
		rest = rest[end:]
	}
	return ""
}

// Number returns a field, or 0.
func (n Note) Number(field record.Field) uint64 { return Number([]byte(n.Text(field))) }

// Number reads up to eight bytes as one.
func Number(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}
