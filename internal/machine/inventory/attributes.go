package inventory

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
	"github.com/cleat-cl/cleat/loader"
)

// Attribute is the result of one clGetPlatformInfo or clGetDeviceInfo query, with the name of the query's constant.
type Attribute struct {
	Name string
	Value
}

// Value is a query's result in both output formats.
type Value struct{ Text, JSON string }

// Attributes is a list that is written to JSON as an object, with its keys in the list's order.
type Attributes []Attribute

// MarshalJSON implements [json.Marshaler].
func (attributes Attributes) MarshalJSON() ([]byte, error) {
	return []byte(attributes.value().JSON), nil
}

func (attributes Attributes) value() Value {
	var texts, members []string
	for _, a := range attributes {
		texts, members = append(texts, a.Name+"="+a.Text), append(members, word(a.Name).JSON+":"+a.JSON)
	}
	return Value{"{" + strings.Join(texts, " ") + "}", "{" + strings.Join(members, ",") + "}"}
}

func word(s string) Value {
	quoted, _ := json.Marshal(s) // encoding a string cannot fail
	return Value{s, string(quoted)}
}

func number[N int32 | uint64](n N) Value { return Value{fmt.Sprint(n), fmt.Sprint(n)} }

func list(items []Value) Value {
	var texts, elements []string
	for _, item := range items {
		texts, elements = append(texts, item.Text), append(elements, item.JSON)
	}
	return Value{strings.Join(texts, ", "), "[" + strings.Join(elements, ",") + "]"}
}

func words(all []string) Value {
	var items []Value
	for _, s := range all {
		items = append(items, word(s))
	}
	return list(items)
}

// query calls clGetPlatformInfo or clGetDeviceInfo. It returns false if the driver gives no result.
func query(of api.Object, handle uintptr, name uint32) ([]byte, bool) {
	get := func(room uintptr, value unsafe.Pointer, size *uintptr) bool {
		if of == api.Platform {
			return loader.GetPlatformInfo(loader.PlatformID(handle), loader.PlatformInfo(name), room, value, size) == nil
		}
		return loader.GetDeviceInfo(loader.DeviceID(handle), loader.DeviceInfo(name), room, value, size) == nil
	}
	const maxAnswer = 1 << 20
	var size uintptr
	if !get(0, nil, &size) || size > maxAnswer {
		return nil, false
	}
	data := make([]byte, size)
	return data, size == 0 || get(size, unsafe.Pointer(&data[0]), nil)
}

// queryText is query for a string. It returns "" if the driver gives no result.
func queryText(of api.Object, handle uintptr, name uint32) string {
	data, _ := query(of, handle, name)
	return text.BeforeNUL(data)
}

// versionOf parses a CL_PLATFORM_VERSION or CL_DEVICE_VERSION. Text in any other form counts as OpenCL 1.0.
func versionOf(version string) api.Version {
	major, minor := 1, 0
	_, _ = fmt.Sscanf(version, "OpenCL %d.%d", &major, &minor)
	return api.Version(100*major + 10*minor)
}

// attributesOf makes every query that the version and extensions of a platform or device include.
// It makes no other, because some drivers abort on a query that they do not know.
func attributesOf(of api.Object, handle uintptr) (attributes Attributes) {
	versionQuery, extensionsQuery := uint32(api.CL_DEVICE_VERSION), uint32(api.CL_DEVICE_EXTENSIONS)
	if of == api.Platform {
		versionQuery, extensionsQuery = api.CL_PLATFORM_VERSION, api.CL_PLATFORM_EXTENSIONS
	}
	version, extensions := versionOf(queryText(of, handle, versionQuery)), strings.Fields(queryText(of, handle, extensionsQuery))
	// These three are left out, because they give handles, which mean nothing outside this process.
	asked := map[string]bool{"CL_DEVICE_PLATFORM": true, "CL_DEVICE_PARENT_DEVICE": true, "CL_DEVICE_PARENT_DEVICE_EXT": true}
	for _, a := range api.Attributes {
		promised := a.Extension == "" && a.Since <= version || slices.Contains(extensions, a.Extension)
		coreName := strings.TrimSuffix(a.Name, "_KHR") // a query that moved into the core has two names
		if a.Of == of && promised && !asked[coreName] {
			asked[coreName] = true
			if data, ok := query(of, handle, a.Query); ok {
				attributes = append(attributes, Attribute{a.Name, decode(a, data)})
			}
		}
	}
	// Core attributes come first, then those of each vendor's extensions. Sorting by name keeps related ones together.
	slices.SortFunc(attributes, func(a, b Attribute) int {
		return cmp.Or(strings.Compare(vendorSuffix.FindString(a.Name), vendorSuffix.FindString(b.Name)), strings.Compare(a.Name, b.Name))
	})
	return attributes
}

var vendorSuffix = regexp.MustCompile(`_(KHR|EXT|NV|AMD|INTEL|ARM|IMG|QCOM|ALTERA)$`)

var countsBytes = regexp.MustCompile(`(MEM|CACHE|ALLOC|_CONSTANT_BUFFER|PRINTF_BUFFER|VARIABLE|TOTAL|DEVICE_PREFERRED|DEVICE_MAX)_SIZE(_AMD|_PER_COMPUTE_UNIT_AMD)?$`)

func decode(a api.Attribute, data []byte) Value {
	q := api.FindQuery(uintptr(a.Query))
	switch a.Query {
	case api.CL_PLATFORM_EXTENSIONS, api.CL_DEVICE_EXTENSIONS:
		return words(strings.Fields(text.BeforeNUL(data)))
	case api.CL_DEVICE_BUILT_IN_KERNELS:
		return words(strings.FieldsFunc(text.BeforeNUL(data), func(r rune) bool { return r == ';' }))
	case api.CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS, api.CL_DEVICE_SPIRV_EXTENSIONS:
		var names []string
		for pointer := range slices.Chunk(data, 8) {
			names = append(names, ccall.GoString(uintptr(tracefile.Number(pointer))))
		}
		return words(names)
	case api.CL_DEVICE_TOPOLOGY_AMD:
		if len(data) == 24 && data[0] == 1 { // PCI Express
			return word(fmt.Sprintf("%02x:%02x.%d", data[21], data[22], data[23]))
		}
	}
	if q.Array || len(data) < int(q.Size) {
		return decodeArray(q.Type, data)
	}
	v := decodeOne(q.Type, data)
	if n := tracefile.Number(data); countsBytes.MatchString(a.Name) && n >= 1024 {
		v.Text += " (" + text.Bytes(n) + ")"
	} else if a.Query == api.CL_DEVICE_VENDOR_ID {
		v.Text = fmt.Sprintf("%#x", n)
	}
	return v
}

func decodeArray(id api.TypeID, data []byte) Value {
	t := &api.Types[id]
	switch t.Class {
	case api.Char:
		return word(strings.TrimSpace(text.BeforeNUL(data)))
	case api.Byte:
		return word(hex.EncodeToString(data))
	}
	var items []Value
	for size := int(t.Size); len(data) >= size; data = data[size:] {
		if t.Class != api.Property || tracefile.Number(data) != 0 { // a zero stands for an empty list
			items = append(items, decodeOne(id, data))
		}
	}
	return list(items)
}

func decodeOne(id api.TypeID, data []byte) Value {
	t := &api.Types[id]
	switch n := tracefile.Number(data[:t.Size]); {
	case id == api.T_cl_bool && n == 0:
		return Value{"no", "false"}
	case id == api.T_cl_bool:
		return Value{"yes", "true"}
	case t.Class == api.Flags && n == 0:
		return list(nil)
	case t.Class == api.Flags:
		return words(strings.Split(t.NameOf(int64(n)), "|"))
	case t.Class == api.Enum || t.Class == api.Property:
		return word(t.NameOf(int64(n)))
	case t.Class == api.PackedVersion:
		return word(api.UnpackVersion(n))
	case t.Class == api.Signed:
		return number(int32(n))
	case t.Class != api.Struct:
		return number(n)
	}
	var fields Attributes
	for _, f := range t.Fields {
		if f.Len > 0 {
			fields = append(fields, Attribute{f.Name, decodeArray(f.Type, data[f.Offset:][:f.Len*api.Types[f.Type].Size])})
		} else {
			fields = append(fields, Attribute{f.Name, decodeOne(f.Type, data[f.Offset:])})
		}
	}
	v := fields.value()
	if id == api.T_cl_name_version {
		v.Text = fields[1].Text + " " + fields[0].Text
	}
	return v
}
