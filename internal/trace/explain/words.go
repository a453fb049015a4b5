package explain

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/check"
)

// bytes gives a size in full, and a large one in binary units too.
func bytes(n uint64) string {
	switch {
	case int64(n) < 0:
		return fmt.Sprintf("%d bytes (%d as a signed number)", n, int64(n))
	case n >= 1<<20:
		return fmt.Sprintf("%d bytes (%s)", n, text.Bytes(n))
	}
	return text.Count(n, "byte")
}

// dimensions writes sizes as "16" or "16 x 8".
func dimensions(sizes ...uint64) string {
	parts := make([]string, len(sizes))
	for i, size := range sizes {
		parts[i] = strconv.FormatUint(size, 10)
	}
	return strings.Join(parts, " x ")
}

const maxListed = 24

// enumerate joins words as "a, b or c", and cuts a long list short.
func enumerate(items []string, conjunction string) string {
	if len(items) > maxListed {
		items = append(slices.Clone(items[:maxListed-1]), fmt.Sprintf("%d more", len(items)-maxListed+1))
	}
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	list := make([]U, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

// constant spells a value of one of OpenCL's enumerations.
func constant(value uint64) string {
	if name, ok := api.ConstantName(int64(value)); ok {
		return name
	}
	return fmt.Sprintf("%#x", value)
}

// anyConstant lists values of an enumeration as "A, B or C".
func anyConstant(values ...uint64) string { return enumerate(mapped(values, constant), "or") }

func flagNames(t api.TypeID, value uint64) string { return api.Types[t].NameOf(int64(value)) }

func memoryFlags(value uint64) string { return flagNames(api.T_cl_mem_flags, value) }

// undefinedBits returns the bits of a value that have no name, even in an extension.
func undefinedBits(t api.TypeID, value uint64) uint64 {
	for _, flag := range api.Types[t].Names {
		if bits.OnesCount64(uint64(flag.Value)) == 1 {
			value &^= uint64(flag.Value)
		}
	}
	return value
}

func aKind(kind api.Object) string { return check.Article(kind) + kind.String() }

// deviceName returns a device's name in quotation marks, or "the device".
func (c *call) deviceName(device uint64) string {
	if name := c.nameOf(device, api.CL_DEVICE_NAME); name != "" {
		return strconv.Quote(name)
	}
	return "the device"
}

// origin returns a line that says what an object is and where it was made, or none if that is not known.
func (c *call) origin(label string, handle uint64) []string {
	o, ok := c.object(handle)
	if !ok || o.Origin == nil {
		return nil
	}
	var what string
	switch {
	case o.Name != "" && o.Kind == api.Event:
		what = fmt.Sprintf("of a launch of %q", o.Name)
	case o.Name != "":
		what = strconv.Quote(o.Name)
	case o.Kind == api.Mem && !c.optionally(func() { what = c.describeMemory(handle) }):
		what = ""
	}
	if what != "" {
		label += " (" + strings.TrimPrefix(what, "a buffer of ") + ")"
	}
	return []string{fmt.Sprintf("%s is from %s", label, o.Origin)}
}

func (c *call) describeMemory(handle uint64) string {
	switch c.info(handle, api.CL_MEM_TYPE) {
	case api.CL_MEM_OBJECT_BUFFER:
		return "a buffer of " + bytes(c.info(handle, api.CL_MEM_SIZE))
	case api.CL_MEM_OBJECT_PIPE:
		return "a pipe"
	}
	return c.image(handle).String()
}

// sum and product stop at the largest number, so that a size which overflows still exceeds its limit.
func sum(terms ...uint64) (total uint64) {
	for _, term := range terms {
		var carry uint64
		if total, carry = bits.Add64(total, term, 0); carry != 0 {
			return math.MaxUint64
		}
	}
	return total
}

func product(factors ...uint64) uint64 {
	if slices.Contains(factors, 0) {
		return 0
	}
	total := uint64(1)
	for _, factor := range factors {
		var high uint64
		if high, total = bits.Mul64(total, factor); high != 0 {
			return math.MaxUint64
		}
	}
	return total
}

// multipleOf treats a unit of 0, which stands for an unknown one, as dividing everything.
func multipleOf(n, unit uint64) bool { return unit == 0 || n%unit == 0 }

func roundDown(n, unit uint64) uint64 { return n - n%max(unit, 1) }

func roundUp(n, unit uint64) uint64 { return roundDown(sum(n, max(unit, 1)-1), unit) }

func powerOfTwo(n uint64) bool { return bits.OnesCount64(n) == 1 }
