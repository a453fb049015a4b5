package explain

import (
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
)

var (
	movesRange = only(api.EnqueueReadBuffer, api.EnqueueWriteBuffer, api.EnqueueCopyBuffer, api.EnqueueFillBuffer, api.EnqueueMapBuffer)
	movesRect  = only(api.EnqueueReadBufferRect, api.EnqueueWriteBufferRect, api.EnqueueCopyBufferRect)
	mapsMemory = only(api.EnqueueMapBuffer, api.EnqueueMapImage, api.EnqueueSVMMap)
)

// transferRules are about the commands that read, write, copy, fill and map buffers.
var transferRules = []rule{
	{name: "fill-pattern", condition: "pattern_size is not a power of two up to 128",
		on: taking("pattern_size"), statuses: invalidValue, check: fillPattern, accepted: failsElsewhere},
	{name: "buffer-range", condition: "the range lies outside the buffer",
		on: movesRange, statuses: invalidValue, check: bufferRange, accepted: dataAtRisk},
	{name: "fill-alignment", condition: "the offset or the size is not a multiple of pattern_size",
		on: taking("pattern_size"), statuses: invalidValue, check: fillAlignment, accepted: failsElsewhere},
	{name: "empty-transfer", condition: "the size, or a side of the region, is 0",
		on: func(id api.ID) bool { return movesRange(id) || taking("region", "svm_ptr", "dst_ptr")(id) }, statuses: invalidValue, check: emptyTransfer},
	{name: "rect-pitch", condition: "a row pitch or a slice pitch does not fit the region",
		on: movesRect, statuses: invalidValue, check: rectPitch, accepted: failsElsewhere},
	{name: "rect-range", condition: "the region lies outside the buffer",
		on: movesRect, statuses: invalidValue, check: rectRange, accepted: dataAtRisk},
	{name: "copy-overlap", condition: "the source and the destination overlap",
		on:       only(api.EnqueueCopyBuffer, api.EnqueueCopyBufferRect, api.EnqueueCopyImage, api.EnqueueSVMMemcpy),
		statuses: status(api.CL_MEM_COPY_OVERLAP), check: copyOverlap, accepted: dataAtRisk},
	{name: "host-access", condition: "the memory object's flags forbid this access from the host",
		on: hostTouches, statuses: status(api.CL_INVALID_OPERATION), check: hostAccessDenied, accepted: failsElsewhere},
	{name: "map-flags", condition: "the map flags are not valid",
		on: mapsMemory, statuses: invalidValue, check: mapFlags},
	{name: "map-overlap", condition: "the range overlaps one that is mapped for writing", trustsStatus: true,
		on: only(api.EnqueueMapBuffer, api.EnqueueMapImage), statuses: status(api.CL_INVALID_OPERATION), check: mapOverlap},
	{name: "not-mapped", condition: "mapped_ptr is no current mapping of the memory object", trustsStatus: true,
		on: only(api.EnqueueUnmapMemObject), statuses: invalidValue, check: notMapped},
	{name: "migration-flags", condition: "the migration flags are not valid",
		on: only(api.EnqueueMigrateMemObjects, api.EnqueueSVMMigrateMem), statuses: invalidValue, check: migrationFlags},
	{condition: "the driver could not map the range into the host's memory", on: mapsMemory, statuses: status(api.CL_MAP_FAILURE)},
}

// offsetOf returns the name of the offset that goes with a buffer parameter.
func offsetOf(buffer string) string { return strings.TrimSuffix(buffer, "buffer") + "offset" }

func bufferRange(c *call) *breach {
	return firstBreach(c, c.among(bufferParams), func(buffer string) *breach {
		return c.withinBuffer(buffer, offsetOf(buffer), c.arg(offsetOf(buffer)), c.arg("size"))
	})
}

func (c *call) withinBuffer(buffer, offsetName string, offset, size uint64) *breach {
	capacity, end := c.info(c.arg(buffer), api.CL_MEM_SIZE), sum(offset, size)
	if end <= capacity {
		return nil
	}
	b := broken("%s from %s %d end at byte %d, but %s has %s", bytes(size), offsetName, offset, end, buffer, bytes(capacity))
	switch elementSize := end / max(capacity, 1); {
	case offset >= capacity:
		return b.fixBy("pass an %s below %d, or make the buffer %d bytes large; offsets count bytes", offsetName, capacity, end)
	case end == product(capacity, elementSize) && elementSize <= 128:
		return b.fixBy("if the buffer should hold %d elements of %d bytes, create it with %d: its size counts bytes; or pass a size of at most %d",
			capacity, elementSize, end, capacity-offset)
	}
	return b.fixBy("pass a size of at most %d, or make the buffer %d bytes large", capacity-offset, end)
}

const maxPattern = 128

func fillPattern(c *call) *breach {
	if size := c.arg("pattern_size"); !powerOfTwo(size) || size > maxPattern {
		return broken("pattern_size is %d, and must be 1, 2, 4, 8, 16, 32, 64 or 128", size).fixBy("pass the size of one element, such as 4; fill other patterns with a kernel")
	}
	return nil
}

func fillAlignment(c *call) *breach {
	unit := c.arg("pattern_size")
	for _, param := range []string{"offset", "svm_ptr", "size"} {
		if value := c.arg(param); !multipleOf(value, unit) {
			return broken("%s is %d, which is not a multiple of the pattern_size %d", param, value, unit).
				fixBy("pass %d or %d, or use a shorter pattern", roundDown(value, unit), roundUp(value, unit))
		}
	}
	return nil
}

func emptyTransfer(c *call) *breach {
	if c.has("size") && c.arg("size") == 0 {
		// Since OpenCL 2.1 the specification forbids this only for mappings, but drivers still refuse it.
		if mapsMemory(c.ID) || c.Status == api.CL_INVALID_VALUE && !c.explained {
			return broken("size is 0").fixBy("skip the call when there is nothing to transfer")
		}
	}
	if c.arg("region") != 0 {
		for i, side := range c.triple("region") {
			if side == 0 {
				return broken("region[%d] is 0", i).fixBy("pass 1 for a dimension that is not used, and skip the call for an empty region")
			}
		}
	}
	return nil
}

// rect is one side of a rectangular transfer, with its default pitches filled in.
type rect struct {
	side           string // "buffer", "host", "src" or "dst"
	origin, region [3]uint64
	row, slice     uint64
}

func (c *call) rects() (sides []rect) {
	for _, side := range []string{"buffer", "host", "src", "dst"} {
		if !c.has(side + "_origin") {
			continue
		}
		r := rect{side, c.triple(side + "_origin"), c.triple("region"), c.arg(side + "_row_pitch"), c.arg(side + "_slice_pitch")}
		if r.row == 0 {
			r.row = r.region[0]
		}
		if r.slice == 0 {
			r.slice = product(r.region[1], r.row)
		}
		sides = append(sides, r)
	}
	return sides
}

// buffer returns the name of the side's buffer parameter.
func (r rect) buffer() string {
	if r.side == "buffer" {
		return r.side
	}
	return r.side + "_buffer"
}

func (r rect) start() uint64 {
	return sum(r.origin[0], product(r.origin[1], r.row), product(r.origin[2], r.slice))
}

func (r rect) end() uint64 {
	return sum(r.start(), r.region[0], product(max(r.region[1], 1)-1, r.row), product(max(r.region[2], 1)-1, r.slice))
}

func rectPitch(c *call) *breach {
	sides := c.rects()
	for _, r := range sides {
		switch slice := product(r.region[1], r.row); {
		case r.row < r.region[0]:
			return broken("%s_row_pitch is %d, but a row of the region has %s", r.side, r.row, bytes(r.region[0])).
				fixBy("pass at least %d, or 0; pitches and region[0] count bytes", r.region[0])
		case r.slice < slice || !multipleOf(r.slice, r.row):
			return broken("%s_slice_pitch is %d, but must be a multiple of the row pitch %d and at least %d, for %d rows", r.side, r.slice, r.row, slice, r.region[1]).
				fixBy("pass %d, or 0", max(slice, roundUp(r.slice, r.row)))
		}
	}
	if a, b := sides[0], sides[1]; c.has("src_buffer") && c.arg("src_buffer") == c.arg("dst_buffer") && (a.row != b.row || a.slice != b.slice) {
		return broken("the copy is within one buffer, but its pitches differ: %d and %d for the source, %d and %d for the destination", a.row, a.slice, b.row, b.slice).
			fixBy("use the same pitches, or copy through a second buffer")
	}
	return nil
}

func rectRange(c *call) *breach {
	return firstBreach(c, c.rects(), func(r rect) *breach {
		if r.side == "host" || product(r.region[:]...) == 0 {
			return nil
		}
		capacity := c.info(c.arg(r.buffer()), api.CL_MEM_SIZE)
		if r.end() <= capacity {
			return nil
		}
		b := broken("the region %v at %s_origin %v, with a row pitch of %d and a slice pitch of %d, ends at byte %d, but %s has %s",
			r.region, r.side, r.origin, r.row, r.slice, r.end(), r.buffer(), bytes(capacity))
		const units = "only the first number of an origin or a region counts bytes, and the others rows and slices"
		switch firstRow := sum(r.start(), r.region[0]); {
		case firstRow > capacity:
			return b.fixBy("%s; move the origin, since even the first row ends at byte %d", units, firstRow)
		case r.region[2] == 1:
			return b.fixBy("%s; pass a region[1] of at most %d", units, (capacity-firstRow)/max(r.row, 1)+1)
		}
		return b.fixBy("%s; make the region smaller, or the buffer %d bytes large", units, r.end())
	})
}

// storage returns the buffer that holds a buffer's bytes, and where they start in it.
func (c *call) storage(buffer uint64) (root, offset uint64) {
	if parent := c.info(buffer, api.CL_MEM_ASSOCIATED_MEMOBJECT); parent != 0 {
		return parent, c.info(buffer, api.CL_MEM_OFFSET)
	}
	return buffer, 0
}

func overlap(a, aSize, b, bSize uint64) bool {
	return aSize > 0 && bSize > 0 && a < sum(b, bSize) && b < sum(a, aSize)
}

func copyOverlap(c *call) *breach {
	const fix = "copy through a second buffer"
	size := c.arg("size")
	switch c.ID {
	case api.EnqueueCopyImage:
		return imageOverlap(c)
	case api.EnqueueSVMMemcpy:
		if from, to := c.arg("src_ptr"), c.arg("dst_ptr"); overlap(from, size, to, size) {
			return broken("the %s at src_ptr %#x overlap those at dst_ptr %#x", bytes(size), from, to).fixBy(fix)
		}
		return nil
	}
	source, from := c.storage(c.arg("src_buffer"))
	target, to := c.storage(c.arg("dst_buffer"))
	if source != target {
		return nil
	}
	if c.ID == api.EnqueueCopyBufferRect {
		sides := c.rects()
		a, b := sides[0], sides[1]
		if c.rowsOverlap(a, from, b, to) {
			return broken("the region %v at src_origin %v overlaps that at dst_origin %v in one buffer", a.region, a.origin, b.origin).fixBy(fix)
		}
		return nil
	}
	from, to = sum(from, c.arg("src_offset")), sum(to, c.arg("dst_offset"))
	if !overlap(from, size, to, size) {
		return nil
	}
	b := broken("the source, bytes %d to %d, overlaps the destination, bytes %d to %d, in one buffer", from, sum(from, size), to, sum(to, size)).fixBy(fix)
	if distance := max(from, to) - min(from, to); distance > 0 {
		b.fix += fmt.Sprintf(", or in pieces of at most %d bytes", distance)
		if to > from {
			b.fix += ", from the last to the first"
		}
	}
	return b
}

// rowsOverlap walks the rows of two regions of one buffer in order of address.
func (c *call) rowsOverlap(a rect, aOffset uint64, b rect, bOffset uint64) bool {
	const maxRows = 1 << 20
	rows, width := product(a.region[1], a.region[2]), a.region[0]
	if !overlap(sum(aOffset, a.start()), a.end()-a.start(), sum(bOffset, b.start()), b.end()-b.start()) {
		return false
	}
	if rows > maxRows {
		c.unknown = true
		return false
	}
	rowAt := func(r rect, offset, n uint64) uint64 {
		return sum(offset, r.start(), product(n%r.region[1], r.row), product(n/r.region[1], r.slice))
	}
	for i, j := uint64(0), uint64(0); i < rows && j < rows; {
		switch from, to := rowAt(a, aOffset, i), rowAt(b, bOffset, j); {
		case overlap(from, width, to, width):
			return true
		case from < to:
			i++
		default:
			j++
		}
	}
	return false
}

const mapWrites = api.CL_MAP_WRITE | api.CL_MAP_WRITE_INVALIDATE_REGION

func hostTouches(id api.ID) bool {
	return taking("buffer", "image")(id) && taking("ptr", "map_flags")(id)
}

func hostAccessDenied(c *call) *breach {
	param := c.f.Params[1].Name
	flags := c.info(c.arg(param), api.CL_MEM_FLAGS)
	reads := c.f.Moves.Direction == api.Read || c.arg("map_flags")&api.CL_MAP_READ != 0
	writes := c.f.Moves.Direction == api.Write || c.arg("map_flags")&mapWrites != 0
	var verb string
	switch {
	case reads && flags&(api.CL_MEM_HOST_WRITE_ONLY|api.CL_MEM_HOST_NO_ACCESS) != 0:
		verb = "read"
	case writes && flags&(api.CL_MEM_HOST_READ_ONLY|api.CL_MEM_HOST_NO_ACCESS) != 0:
		verb = "write"
	default:
		return nil
	}
	return broken("the %s has %s, so the host may not %s it", param, memoryFlags(flags&hostAccess), verb).
		fixBy("create it without that flag, or copy through a second memory object")
}

func mapFlags(c *call) *breach {
	flags := c.arg("map_flags") | c.arg("flags")
	if undefined := undefinedBits(api.T_cl_map_flags, flags); undefined != 0 {
		return broken("the map flags have the undefined bits %#x", undefined).fixBy("pass CL_MAP_READ, CL_MAP_WRITE or both")
	}
	if flags&api.CL_MAP_WRITE_INVALIDATE_REGION != 0 && flags != api.CL_MAP_WRITE_INVALIDATE_REGION {
		return broken("the map flags %s exclude each other", flagNames(api.T_cl_map_flags, flags)).fixBy("pass CL_MAP_WRITE_INVALIDATE_REGION alone, or leave it out")
	}
	return nil
}

func mapOverlap(c *call) *breach {
	mappings := c.whole(c.Args[1]).mappings
	if len(mappings) == maxMappings || c.ID == api.EnqueueMapImage && len(mappings) > 0 {
		return c.undecided()
	}
	offset, size := c.arg("offset"), c.arg("size")
	for _, m := range mappings {
		if (m.writes || c.arg("map_flags")&mapWrites != 0) && overlap(offset, size, m.offset, m.size) {
			return broken("bytes %d to %d overlap bytes %d to %d, which are still mapped, and one of the two is for writing", offset, sum(offset, size), m.offset, sum(m.offset, m.size)).
				fixBy("unmap the earlier range first")
		}
	}
	return nil
}

func notMapped(c *call) *breach {
	pointer := c.arg("mapped_ptr")
	b := broken("mapped_ptr (%#x) is no current mapping of memobj", pointer).fixBy("unmap each pointer once, exactly as the map call for this memory object returned it")
	b.MissingPointer = pointer == 0
	var n *Notes
	if !c.optionally(func() { n = c.whole(c.arg("memobj")) }) || len(n.mappings) == maxMappings {
		return b // the status has no other cause
	}
	switch {
	case n.mappingAt(pointer) >= 0:
		return nil
	case len(n.mappings) == 0:
		b.cause += ", which is not mapped at all"
	default:
		b.cause += ", which is mapped at " + enumerate(mapped(n.mappings, func(m mapping) string { return fmt.Sprintf("%#x", m.address) }), "and")
	}
	return b
}

func migrationFlags(c *call) *breach {
	if undefined := c.arg("flags") &^ (api.CL_MIGRATE_MEM_OBJECT_HOST | api.CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED); undefined != 0 {
		return broken("flags has the undefined bits %#x", undefined).fixBy("pass 0, CL_MIGRATE_MEM_OBJECT_HOST or CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED")
	}
	return nil
}
