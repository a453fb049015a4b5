package reproducer

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/element"
)

var literals = template.FuncMap{
	"comment":  comment,
	"cString":  cString,
	"goString": strconv.Quote,
	"list": func(numbers []uint64) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
	},
	"bytes":    byteList,
	"constant": constant,
	"cValue":   cValue,
	"goValue":  goValue,
	"goScalar": goScalar,
	"goShape":  goShape,
	"cSides":   cSides,
	"channel":  channel,
	"access":   access,
	"isLinear": func(s *device.Sampler) bool { return s.Filter == api.CL_FILTER_LINEAR },
	"count":    func(t *element.Type, size uint64) uint64 { return (size + scalarOf(t).Size - 1) / scalarOf(t).Size },
}

var unsafeInComment = regexp.MustCompile(`[^\w .,:;()\[\]+*=@"'/-]`)

// comment leaves nothing that could end a line, or continue it.
func comment(text string) string {
	return unsafeInComment.ReplaceAllString(text[:min(len(text), 300)], " ")
}

func cString(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		switch {
		case b == '"' || b == '\\' || b == '?': // two question marks may begin a trigraph
			out.Write([]byte{'\\', b})
		case b < ' ' || b > '~':
			fmt.Fprintf(&out, `\%03o`, b)
		default:
			out.WriteByte(b)
		}
	}
	return `"` + out.String() + `"`
}

func byteList(data []byte) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", data), "[]"), " ", ", ")
}

// constant returns the name of one of OpenCL 1.2's constants after a prefix, or else its number.
func constant(prefix string, value uint32) string {
	const lastOfImages = 0x1141
	name, known := api.ConstantName(int64(value))
	isOld := value <= api.CL_RGBx || value >= api.CL_SNORM_INT8 && value <= api.CL_FLOAT || value >= api.CL_MEM_OBJECT_BUFFER && value <= api.CL_MEM_OBJECT_IMAGE1D_BUFFER ||
		value >= api.CL_ADDRESS_NONE && value <= lastOfImages
	if known && isOld && value >= api.CL_R {
		return prefix + name
	}
	return fmt.Sprintf("%#x", value)
}

// numbers returns the numbers in a value, with the padding of a vector of three. It returns nil unless they are all plain.
func numbers(t *element.Type, data []byte) (list []string) {
	if t == nil || t.Size != uint64(len(data)) {
		return nil
	}
	s := t.Fields[0].Scalar
	for at := uint64(0); at < t.Size; at += s.Size {
		value := s.Value(data[at:])
		switch {
		case len(list) == len(t.Fields):
			list = append(list, "0")
		case s.Kind == element.Float && (s.Size == 2 || math.IsNaN(value) || math.IsInf(value, 0) || value == 0 && math.Signbit(value)), value <= math.MinInt64:
			return nil
		default:
			list = append(list, s.Format(data[at:]))
		}
	}
	return list
}

// cValue returns the arguments of clSetKernelArg for a value: its size and its address.
func cValue(t *element.Type, data []byte) string {
	list := numbers(t, data)
	if list == nil {
		return fmt.Sprintf("%d, (unsigned char[]){%s}", len(data), byteList(data))
	}
	for i, number := range list {
		switch s := t.Fields[0].Scalar; {
		case s.Kind == element.Float && !strings.ContainsAny(number, ".e"):
			list[i] += ".0"
		case s.Kind == element.Unsigned && s.Size == 8:
			list[i] += "u"
		}
		if s := t.Fields[0].Scalar; s.Kind == element.Float && s.Size == 4 {
			list[i] += "f"
		}
	}
	if len(list) > 1 {
		return fmt.Sprintf("sizeof(cl_%s), &(cl_%[1]s){{%s}}", t.Name, strings.Join(list, ", "))
	}
	return fmt.Sprintf("sizeof(cl_%s), &(cl_%[1]s){%s}", t.Name, list[0])
}

func scalarOf(t *element.Type) element.Scalar {
	if t == nil {
		t = element.Bytes
	}
	return t.Fields[0].Scalar
}

func goScalar(t *element.Type) string {
	s := scalarOf(t)
	kind := "uint" // package cl holds a half in a uint16
	if s.Kind == element.Float && s.Size > 2 {
		kind = "float"
	} else if s.Kind == element.Signed || s.Kind == element.SignedNormalized {
		kind = "int"
	}
	return fmt.Sprint(kind, 8*s.Size)
}

func goValue(t *element.Type, data []byte) string {
	switch list := numbers(t, data); {
	case list == nil: // package cl takes a struct of the right size for any type
		return fmt.Sprintf("struct{ Bytes [%d]byte }{[...]byte{%s}}", len(data), byteList(data))
	case len(list) == 1:
		return fmt.Sprintf("%s(%s)", goScalar(t), list[0])
	default:
		return fmt.Sprintf("[%d]%s{%s}", len(list), goScalar(t), strings.Join(list, ", "))
	}
}

func goShape(image *api.Image) string {
	switch image.Type {
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		return fmt.Sprintf("cl.Shape1D(%d).Layers(%d)", image.Width, image.Rows)
	case api.CL_MEM_OBJECT_IMAGE2D:
		return fmt.Sprintf("cl.Shape2D(%d, %d)", image.Width, image.Rows)
	case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		return fmt.Sprintf("cl.Shape2D(%d, %d).Layers(%d)", image.Width, image.Rows, image.Slices)
	case api.CL_MEM_OBJECT_IMAGE3D:
		return fmt.Sprintf("cl.Shape3D(%d, %d, %d)", image.Width, image.Rows, image.Slices)
	}
	return fmt.Sprintf("cl.Shape1D(%d)", image.Width)
}

// channel returns the Go type that holds a channel of an image, or a whole pixel if its channels are packed.
func channel(image *api.Image) string {
	if t := element.Pixel(image); image.ChannelType < api.CL_UNORM_SHORT_565 || image.ChannelType > api.CL_UNORM_INT_101010 {
		return goScalar(t)
	}
	return fmt.Sprint("uint", 8*image.PixelSize)
}

// cSides returns the fields of a cl_image_desc that follow the width.
func cSides(image *api.Image) string {
	switch image.Type {
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		return fmt.Sprintf(", .image_array_size = %d", image.Rows)
	case api.CL_MEM_OBJECT_IMAGE2D:
		return fmt.Sprintf(", .image_height = %d", image.Rows)
	case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		return fmt.Sprintf(", .image_height = %d, .image_array_size = %d", image.Rows, image.Slices)
	case api.CL_MEM_OBJECT_IMAGE3D:
		return fmt.Sprintf(", .image_height = %d, .image_depth = %d", image.Rows, image.Slices)
	}
	return ""
}

func access(flags uint64) string {
	switch {
	case flags&api.CL_MEM_READ_ONLY != 0:
		return "READ_ONLY"
	case flags&api.CL_MEM_WRITE_ONLY != 0:
		return "WRITE_ONLY"
	}
	return "READ_WRITE"
}
