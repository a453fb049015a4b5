package record

import (
	"encoding/binary"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Field names a fact in a note. Readers skip fields that they do not know.
type Field uint16

// The fields. In the file each has its Field and its length (16 bits each), and then its bytes.
const (
	NumberField   Field = iota + 1 // a process's ID, a platform's Number, or a run's exit status
	HostField                      // of a process
	CommandField                   // of a process or a run: its arguments, each ended by NUL
	HandleField                    // of a platform or a device, or the address of a call site
	NameField                      // of a platform, a device, a call site's function, or a run's way to attach
	VersionField                   // of a platform, or of a device's driver
	PathField                      // of a platform's library, a loader, a call site's module or its source
	PlatformField                  // of a device: its platform's Number
	TypeField                      // of a device
	ParentField                    // of a process: the one that had used OpenCL when it forked
	OffsetField                    // of a call site in its module's file, or of a place in its function
	StampField                     // of that file: see Stamp
	LineField                      // of a place in the source
	SignalField                    // that ended a run
	ReasonField                    // that a run recorded nothing
	FixField                       // for that
	MissingField                   // of a platform, and again of each device: a bit for each slot that the platform lacks
	RankField                      // of a process, in an MPI job
	DiscreteField                  // of a device: 1 for a GPU with memory of its own
	CauseField                     // of an unrecorded function: a Cause
	DigestsField                   // of a header's pieces
	FramesField                    // of a stack: the keys of its call sites, from the innermost
	CallersField                   // of a place in inlined code: the function, the file and the line of each caller, from the outermost, each ended by NUL
	GoField                        // of a process: 1 if its calls are those of cleat's Go packages
)

// Stamp changes when a file is built again.
func Stamp(modifiedNanos, size int64) uint64 { return uint64(modifiedNanos) ^ uint64(size)<<32 }

// Note collects facts about one thing, such as a process or a device. It takes 4 KiB: see [File.BeginNote].
type Note struct {
	used  int
	bytes [4096]byte
}

// Text adds a field, or as much of it as fits.
func (n *Note) Text(field Field, text []byte) {
	if free := n.bytes[int(ChunkSize)+n.used:]; len(free) > 4 {
		length := copy(free[4:], text)
		binary.LittleEndian.PutUint32(free, uint32(field)|uint32(length)<<16)
		n.used += 4 + length
	}
}

// Number adds a field.
func (n *Note) Number(field Field, value uint64) { n.Text(field, Bytes(&value)) }

// BeginNote lends out the file's own empty note, for callers whose stack is too small to hold one.
// It holds a lock until EndNote, so nothing between the two may call a driver or write another note.
func (f *File) BeginNote() *Note {
	f.noteLock.Lock()
	f.note.used = 0
	return &f.note
}

// EndNote writes the note that BeginNote returned.
func (f *File) EndNote(kind ChunkKind) {
	f.Write(kind, &f.note)
	f.noteLock.Unlock()
}

// Write adds a note to the file. If that fails, readers do without it.
func (f *File) Write(kind ChunkKind, n *Note) { f.WriteAbout(f.Process, kind, n) }

// WriteAbout is Write on behalf of another process.
func (f *File) WriteAbout(process uint32, kind ChunkKind, n *Note) {
	data := n.bytes[:int(ChunkSize)+n.used]
	_ = f.Append(&Chunk{Kind: kind, Process: process, Sum: Checksum(data[ChunkSize:])}, data)
}

// Announce gives the calling process a number in the file, and describes it. The parent is the number of the
// process that it was forked from, or 0. A forked child keeps its parent's File, and calls Announce again.
func (f *File) Announce(parent uint32) {
	n := f.BeginNote()
	if f.renewGuard(); f.unopened != 0 && parent != 0 {
		f.beginTally()
	}
	f.Process = f.Header.Processes.Add(1)
	n.Number(ParentField, uint64(parent))
	n.Number(NumberField, ProcessID())
	if f.IsGo {
		n.Number(GoField, 1)
	}
	n.Text(HostField, f.workspace.hostName())
	r := ranking{variable: len(rankVariables)}
	f.workspace.readEnvironment(&r)
	if r.variable < len(rankVariables) {
		n.Number(RankField, r.rank)
	}
	n.Text(CommandField, f.workspace.commandLine())
	f.EndNote(ProcessNote)
}

// rankVariables are set by the launchers of MPI jobs. Slurm's comes last, since mpirun may run within a Slurm job.
var rankVariables = [...]string{"OMPI_COMM_WORLD_RANK=", "MV2_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "PALS_RANKID=", "SLURM_PROCID="}

// ranking holds the first of rankVariables that is set, and its value.
type ranking struct {
	variable int // its index
	rank     uint64
}

func (r *ranking) consider(setting []byte) {
	for i, prefix := range rankVariables[:r.variable] {
		if len(setting) > len(prefix) && string(setting[:len(prefix)]) == prefix {
			r.variable = i
			r.rank, _ = Number(setting[len(prefix):], 10)
		}
	}
}

// WritePlatform describes a platform and the devices that it is known to have.
func (f *File) WritePlatform(p *dispatch.Platform) {
	n := f.BeginNote()
	n.Number(NumberField, uint64(p.Number))
	n.Number(HandleField, uint64(p.Handle))
	n.Text(NameField, p.Name.Bytes())
	n.Text(VersionField, p.VersionText.Bytes())
	n.Text(PathField, p.Library.Bytes())
	n.missing(p)
	f.EndNote(PlatformNote)
	f.WriteDevices(p)
}

// missing adds a bit for each slot of the dispatch table that the platform lacks.
func (n *Note) missing(p *dispatch.Platform) {
	var bits [(api.NumSlots + 7) / 8]byte
	for id := range api.NumSlots {
		if p.Entries[id] == 0 && api.Funcs[id].Traits&api.Local == 0 {
			bits[id/8] |= 1 << (id % 8)
		}
	}
	n.Text(MissingField, bits[:])
}

// WriteDevices describes a platform's devices.
func (f *File) WriteDevices(p *dispatch.Platform) {
	for i := range p.NumDevices {
		f.writeDevice(p, &p.Devices[i])
	}
}

func (f *File) writeDevice(p *dispatch.Platform, d *dispatch.Device) {
	n := f.BeginNote()
	n.Number(PlatformField, uint64(p.Number))
	n.Number(HandleField, uint64(d.Handle))
	n.Number(TypeField, d.Type)
	if d.Discrete {
		n.Number(DiscreteField, 1)
	}
	n.Text(NameField, d.Name.Bytes())
	n.Text(VersionField, d.DriverVersion.Bytes())
	n.missing(p)
	f.EndNote(DeviceNote)
}
