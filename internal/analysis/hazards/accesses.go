package hazards

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// access is a command's use of some memory.
type access struct {
	*memory
	api.Box
	argument int // of a launch, which may touch any part of the box, or none
	// writes says that it writes all that it touches. A launch may also write where that is false, unless isReadOnly.
	writes, isReadOnly bool
}

// past is the access of an earlier command.
type past struct {
	access
	label
	stamp
	queue *queue
}

// memory is a root, as the model defines that, or all of the host's memory.
type memory struct {
	root     *model.Object // nil for the host's
	accesses []past        // that later ones may conflict with
	mappings []*mapping
}

// maxAccesses is how many are kept for one memory.
const maxAccesses = 64

type mapping struct {
	access
	at      model.Origin
	address uint64
}

func (p *process) memoryOf(root *model.Object) *memory {
	m := p.memories.Of(root)
	m.root = root
	return m
}

func (cmd *command) addAccess(m *memory, box *api.Box, argument int, writes, isReadOnly bool) {
	cmd.accesses = append(cmd.accesses, access{})
	a := &cmd.accesses[len(cmd.accesses)-1]
	a.memory, a.Box, a.argument, a.writes, a.isReadOnly = m, *box, argument, writes, isReadOnly
}

func (p *process) describeLaunch(c *model.Call, cmd *command) {
	cmd.kernel, cmd.launch = c.Kernel, c.Launch
	p.checkSharing(c)
	for i := range c.Kernel.Arguments {
		switch a := &c.Kernel.Arguments[i]; {
		case a.Form == model.ObjectArgument && a.Object.Layout != nil && a.Object.References > 0:
			flags, l := a.Object.Flags, a.Object.Layout
			cmd.addAccess(p.memoryOf(l.Root), &l.Box, i, flags&api.CL_MEM_WRITE_ONLY != 0, flags&api.CL_MEM_READ_ONLY != 0)
		case a.Form == model.PointerArgument:
			// With atomics, the host and kernels may share the memory at one time.
			if o := p.AllocationAt(a.Word); o != nil && o.Flags&api.CL_MEM_SVM_ATOMICS == 0 {
				cmd.addAccess(p.memoryOf(o), new(api.Range(a.Word-o.Handle, o.Handle+o.Size-a.Word)), i, false, o.Flags&api.CL_MEM_READ_ONLY != 0)
			}
		}
	}
}

const noArgument = -1

func (p *process) describeTransfer(c *model.Call, cmd *command) {
	if c.ID == api.EnqueueUnmapMemObject || c.ID == api.EnqueueSVMUnmap {
		p.describeUnmap(c, cmd)
		return
	}
	from, to := c.Regions()
	for i, r := range [...]model.Region{from, to} {
		if r.Root != nil && r.Within(1<<62) {
			cmd.addAccess(p.memoryOf(r.Root), &r.Box, noArgument, i == 1, i == 0)
		}
	}
	if c.Func.Moves.Direction != api.Map {
		p.describeHostSide(c, cmd, from, to)
	} else if len(cmd.accesses) > 0 {
		flags := c.Number("map_flags") | c.Number("flags")
		cmd.mapping = &mapping{cmd.accesses[0], cmd.at, c.ResultHandle() | c.Number("svm_ptr")}
		cmd.mapping.writes = flags&(api.CL_MAP_WRITE|api.CL_MAP_WRITE_INVALIDATE_REGION) != 0
		if len(p.mappedAt) < model.MaxObjects {
			p.mappedAt[cmd.mapping.address] = append(p.mappedAt[cmd.mapping.address], cmd.mapping)
		}
		p.excuseChanges(api.Range(cmd.mapping.address, from.End()-from.Offset), c)
	}
}

// describeUnmap cannot tell which of several mappings at one address ends, and so ends the one that forbids most.
func (p *process) describeUnmap(c *model.Call, cmd *command) {
	address := c.Number("mapped_ptr") | c.Number("svm_ptr")
	all := p.mappedAt[address]
	if len(all) == 0 {
		return
	}
	i := max(slices.IndexFunc(all, func(m *mapping) bool { return m.writes }), 0)
	cmd.mapping, cmd.isUnmap = all[i], true
	if p.mappedAt[address] = slices.Delete(all, i, i+1); len(all) == 1 {
		delete(p.mappedAt, address)
	}
	if a := cmd.mapping.access; a.writes && a.root.Flags&api.CL_MEM_SVM_FINE_GRAIN_BUFFER == 0 {
		a.isReadOnly = false
		cmd.accesses = append(cmd.accesses, a)
	}
	p.excuseChanges(api.Range(address, cmd.mapping.End()-cmd.mapping.Offset), c)
}

// access checks a command's accesses against earlier ones and against mappings, and keeps them for later ones.
func (p *process) access(cmd *command, e *event, checks bool) {
	for i := range cmd.accesses {
		a := &cmd.accesses[i]
		if !checks {
			break
		}
		if a.mappings != nil && cmd.mapping == nil {
			p.checkMappings(cmd, a)
		}
		p.checkConflicts(cmd, e, a)
		if a.root == nil && a.writes {
			p.noteRead(cmd, e)
		}
	}
	switch m := cmd.mapping; {
	case m == nil:
	case cmd.isUnmap:
		m.mappings = slices.DeleteFunc(m.mappings, func(other *mapping) bool { return other == m })
	case m.root.Flags&api.CL_MEM_SVM_FINE_GRAIN_BUFFER == 0 && len(m.mappings) < maxAccesses:
		m.mappings = append(m.mappings, m)
	}
}

func (p *process) checkConflicts(cmd *command, e *event, a *access) {
	list, kept := a.accesses, 0
	for i := range list {
		earlier := &list[i]
		if earlier.number != e.number {
			isOrdered := p.precedes(&earlier.stamp, &e.stamp, e.clock)
			if !isOrdered && (!earlier.isReadOnly || !a.isReadOnly) {
				p.conflict(earlier, cmd, a)
			}
			// Whatever conflicts with the earlier access then conflicts with this one too.
			if isOrdered && (p.hasEnded(&earlier.stamp) || a.standsFor(earlier, cmd)) {
				continue
			}
		}
		if kept != i {
			list[kept] = *earlier
		}
		kept++
	}
	if kept == maxAccesses {
		kept = copy(list, list[maxAccesses/2:kept])
	}
	a.accesses = slices.Grow(list[:kept], 1)[:kept+1]
	added := &a.accesses[kept]
	added.access = *a
	added.label = cmd.label
	added.number, added.chain, added.stamp.queue, added.queue = e.number, e.chain, e.queue, cmd.queue
}

func (a *access) standsFor(earlier *past, cmd *command) bool {
	if cmd.kernel != nil {
		return a.Box == earlier.Box && a.argument == earlier.argument && cmd.kernel == earlier.kernel && cmd.at == earlier.at
	}
	return a.Box == earlier.Box && (a.writes || earlier.isReadOnly)
}

// common returns the first and the last byte that two boxes share, as a range, and whether there are any.
func common(a, b api.Box) (shared api.Box, found bool) {
	const mostRows = 1 << 16 // past that many, they are taken to share none
	if a.Offset >= b.End() || b.Offset >= a.End() {
		return shared, false
	}
	var first, end uint64
	for i, j, rows := uint64(0), uint64(0), 0; i < a.Size() && j < b.Size() && rows < mostRows; rows++ {
		x, xRun := a.Locate(i)
		y, yRun := b.Locate(j)
		if start := max(x, y); start < min(x+xRun, y+yRun) {
			if end = min(x+xRun, y+yRun); !found {
				first, found = start, true
			}
		}
		if x+xRun < y+yRun {
			i += xRun
		} else {
			j += yRun
		}
	}
	return api.Range(first, end-first), found
}

// covers reports whether a box without gaps holds all of another.
func covers(a, b api.Box) bool {
	return a == b || a.End()-a.Offset == a.Size() && a.Offset <= b.Offset && a.End() >= b.End()
}
