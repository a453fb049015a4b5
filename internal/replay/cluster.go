package replay

import (
	"cmp"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/replay/device"
)

// cluster is those arguments of a launch that overlap, and so have to stay in one memory when they are moved out of their storage.
type cluster struct {
	arguments []int         // by where they begin
	source    device.Region // the part of the storage that they cover
	memory    device.Memory // what can hold that; it has no ID
}

// clustersOf takes a pointer to reach all of its allocation.
func clustersOf(l *device.Launch) (clusters []cluster) {
	var indexes []int
	for i, a := range l.Arguments {
		if a.View != nil {
			indexes = append(indexes, i)
		}
	}
	view := func(i int) *device.View { return l.Arguments[i].View }
	start := func(i int) uint64 {
		if view(i).IsPointer {
			return 0
		}
		return view(i).Offset
	}
	slices.SortStableFunc(indexes, func(a, b int) int {
		return cmp.Or(cmp.Compare(view(a).Memory, view(b).Memory), cmp.Compare(start(a), start(b)))
	})
	for len(indexes) > 0 {
		first, end, n := view(indexes[0]), view(indexes[0]).End(), 1
		for ; n < len(indexes) && view(indexes[n]).Memory == first.Memory && start(indexes[n]) < end; n++ {
			end = max(end, view(indexes[n]).End())
		}
		c := cluster{arguments: indexes[:n], source: device.Region{Memory: first.Memory, Box: api.Range(start(indexes[0]), end-start(indexes[0]))}}
		isOther := func(i int) bool {
			return view(i).Box != first.Box || view(i).Image == nil || *view(i).Image != *first.Image
		}
		if first.Image != nil && first.Image.Type != api.CL_MEM_OBJECT_IMAGE1D_BUFFER && !slices.ContainsFunc(c.arguments, isOther) {
			c.source, c.memory.Image, c.memory.Access = first.Region, first.Image, first.Access
		}
		c.memory.Size, c.memory.Shared = c.source.Size(), slices.ContainsFunc(c.arguments, func(i int) bool { return view(i).IsPointer })
		clusters, indexes = append(clusters, c), indexes[n:]
	}
	return clusters
}

// moveTo gives the cluster's arguments views of another memory, which holds its bytes from an offset on.
func (c *cluster) moveTo(arguments []device.Argument, id device.MemoryID, offset uint64) {
	for _, i := range c.arguments {
		v := *arguments[i].View
		if v.Memory, v.Offset = id, offset+v.Offset-c.source.Offset; c.memory.Image != nil {
			v.Box = c.memory.Image.Box(0)
		}
		arguments[i].View = &v
	}
}
