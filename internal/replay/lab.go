package replay

import (
	"errors"
	"os"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/replay/device"
)

// lab is memory that holds a copy of a launch's argument between two guard zones. An image has none.
type lab struct {
	place // of the copy
	kind  labKind
	zones [2]device.Zone // before it and after it
	// isClean says that a zone is all its Filling.
	isClean [2]bool
}

// The sides of a lab.
const before, after = 0, 1

type labKind struct {
	size, guard       uint64
	image             api.Image
	access            uint64
	shared, isWatched bool
}

// guardBytes returns a size that holds a typical overrun: another buffer's worth, or a vector for each work-item.
func guardBytes(size, items uint64) uint64 {
	const least, most = 16 << 10, 8 << 20
	return roundUp(min(max(size, min(items, most)*16, least), most), uint64(os.Getpagesize()))
}

func roundUp(n, multiple uint64) uint64 { return (n + multiple - 1) / multiple * multiple }

// borrowLab returns a lab for a cluster. A watched one lies so that the page after it begins as soon as alignment allows.
func (z *sanitizer) borrowLab(c *cluster, items uint64, isWatched bool) (*lab, error) {
	kind := labKind{size: c.memory.Size, guard: guardBytes(c.memory.Size, items), shared: c.memory.Shared, isWatched: isWatched}
	if c.memory.Image != nil {
		kind.guard, kind.image, kind.access = 0, *c.memory.Image, c.memory.Access
	}
	if i := slices.IndexFunc(z.labs, func(l *lab) bool { return l.kind == kind }); i >= 0 {
		l := z.labs[i]
		z.labs = slices.Delete(z.labs, i, i+1)
		return l, nil
	}
	m, start := c.memory, uint64(0)
	if kind.guard > 0 {
		pages := roundUp(kind.size, max(uint64(os.Getpagesize()), z.p.Alignment))
		start = roundUp(kind.guard, z.p.Alignment) + pages - roundUp(kind.size, z.p.Alignment)
		m.Size, m.Watched = roundUp(kind.guard, z.p.Alignment)+pages+kind.guard, isWatched
	}
	z.p.lastScratch++
	m.ID = z.p.lastScratch
	region := func(offset, size uint64) device.Region {
		return device.Region{Memory: m.ID, Box: api.Range(offset, size)}
	}
	l := &lab{place: place{z.p, region(start, kind.size)}, kind: kind}
	l.zones[before].Region, l.zones[after].Region = region(0, start), region(l.End(), m.Size-l.End())
	return l, z.p.create(m)
}

// returnLabs keeps the labs of one launch for the next, and some older ones while they are small.
func (z *sanitizer) returnLabs(labs []*lab) (err error) {
	const mostLabs, mostBytes = 64, 256 << 20
	z.labs = append(z.labs, labs...)
	var total uint64
	for i := len(z.labs) - len(labs) - 1; i >= 0; i-- {
		if total += z.labs[i].kind.size + 2*z.labs[i].kind.guard; total > mostBytes || len(z.labs) > mostLabs {
			err = errors.Join(err, z.p.free(z.labs[i].Memory))
			z.labs = slices.Delete(z.labs, i, i+1)
		}
	}
	return err
}

// fillZone gives one side a filling.
func (l *lab) fillZone(side int, filling byte) error {
	zone := &l.zones[side]
	if l.kind.guard == 0 || l.isClean[side] && zone.Filling == filling {
		return nil
	}
	zone.Filling, l.isClean[side] = filling, true
	return l.on.Fill(zone.Region, []byte{filling}, nil)
}

// fillBeyond leaves zeros in the bytes of one side that lie within some distance of the copy.
func (l *lab) fillBeyond(side int, distance uint64, filling byte) error {
	if err := l.fillZone(side, filling); err != nil || distance == 0 {
		return err
	}
	near := l.zones[side].Region
	if near.Box = api.Range(near.Offset, distance); side == before {
		near.Offset = l.Offset - distance
	}
	l.isClean[side] = false
	return l.on.Fill(near, []byte{0}, nil)
}

// watchedPages returns the whole pages of one side.
func (l *lab) watchedPages(side int) device.Region {
	r := l.zones[side].Region
	if side == after {
		r.Offset = r.End() - l.kind.guard
	}
	r.Box = api.Range(r.Offset, l.kind.guard)
	return r
}
