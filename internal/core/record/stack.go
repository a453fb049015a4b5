package record

// A call names its stack by a key. Each stack is written once, as the keys of its frames, which are call sites.

// StacksVariable stands for --stacks.
const StacksVariable = "CLEAT_STACKS"

// MaxFrames is how many frames of one language a stack keeps, from the innermost. MaxStacks is how many stacks a process writes.
const (
	MaxFrames = 1024
	MaxStacks = 1 << 18
)

// These stand among the frames of a stack.
const (
	// PythonFrames comes after the native frames, and before those of Python.
	PythonFrames = 1
	// LeavesPython follows the frames that one native call of the interpreter runs.
	LeavesPython = 2
)

// StackKey returns a number for some frames, which is not 0.
func StackKey(frames []uint64) uint64 { return DigestOf(WordBytes(frames))[0] }

// WriteStack writes a stack under its key.
func (f *File) WriteStack(key uint64, frames []uint64) {
	const perNote = 480
	for done := 0; done < len(frames); done += perNote {
		n := f.BeginNote()
		n.Number(HandleField, key)
		n.Number(OffsetField, uint64(done))
		n.Text(FramesField, WordBytes(frames[done:min(done+perNote, len(frames))]))
		f.EndNote(StackNote)
	}
}

// Region records that the program has begun a region within another, or within none if that is 0. With a nil name, the region has ended.
func (l *Lane) Region(id, parent uint64, name []byte) {
	for thread := l.Thread; l != nil; l = l.Twin {
		if l.hasRoom() {
			l.open(NewHead(Region, 0, 0, thread), l.Now(), RegionWords)
			l.record()[ShortWords], l.record()[ShortWords+1] = id, parent
			if name != nil {
				l.put(NameItem, name[:min(len(name), 8*(MaxRecordWords-RegionWords-2))])
			}
			l.commit()
		}
	}
}
