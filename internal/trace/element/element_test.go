package element

import (
	"encoding/binary"
	"math"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func bytesOf[T any](values ...T) []byte { return Got(binary.Append(nil, binary.LittleEndian, values)) }

func TestComparison(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for name, c := range map[string]struct {
		kind      string
		tolerance Tolerance
		got, want []byte
		count     uint64
		first     string
	}{
		"rounding":          {"float", Default, bytesOf[float32](1.00001, 2, 3), bytesOf[float32](1, 2, 3), 0, ""},
		"bit for bit":       {"float", 0, bytesOf[float32](1.00001, 2, 3), bytesOf[float32](1, 2, 3), 1, "1.00001"},
		"a percent":         {"float", Default, bytesOf[float32](1, 2.02, 3.03), bytesOf[float32](1, 2, 3), 2, "2.02"},
		"a wider tolerance": {"float", 0.05, bytesOf[float32](1, 2.02, 3.03), bytesOf[float32](1, 2, 3), 0, ""},
		"a sum cancels":     {"float", Default, bytesOf[float32](5, 1e-6, 7), bytesOf[float32](5, -1e-6, 7), 0, ""},
		"one giant":         {"float", Default, bytesOf[float32](1e30, 1.1, 1), bytesOf[float32](1e30, 1, 1), 1, "1.1"},
		"NaN and infinity":  {"float", Default, bytesOf(-nan, inf, nan, inf), bytesOf(nan, inf, 1, -inf), 2, "NaN"},
		"a double":          {"double", Default, bytesOf(1.000001), bytesOf(1.0), 1, "1.000001"},
		"a half":            {"half", Default, bytesOf[uint16](0x3c01, 0xc000), bytesOf[uint16](0x3c00, 0x4000), 1, "-2"},
		"integers":          {"long", Default, bytesOf[int64](math.MinInt64 + 1), bytesOf[int64](math.MinInt64), 1, "-9223372036854775807"},
		"padding":           {"int3", Default, bytesOf[int32](1, 2, 3, 9), bytesOf[int32](1, 2, 3, 0), 0, ""},
		"one vector":        {"uchar4", Default, []byte{0, 200, 9, 9, 0, 0, 0, 0}, make([]byte, 8), 1, "200"},
		"a cut element":     {"float", Default, []byte{0, 0, 0, 0, 7}, make([]byte, 5), 1, "7"},
		"far in":            {"int", Default, append(make([]byte, 1024), 1, 0, 0, 0), make([]byte, 1028), 1, "1"},
	} {
		comparison := Comparison{Type: BuiltIn(c.kind), Tolerance: c.tolerance}
		if comparison.Add(0, c.got, c.want); comparison.Count != c.count || comparison.Got != c.first {
			t.Errorf("%s: %+v", name, comparison)
		}
	}
}

func TestPlain(t *testing.T) {
	for spelled, want := range map[string]string{"const __global unsigned int *": "uint", "atomic_int*": "int", "unsigned*": "uint", "struct my_global*": "struct my_global"} {
		if got := Plain(spelled); got != want {
			t.Errorf("%q becomes %q", spelled, got)
		}
	}
}
