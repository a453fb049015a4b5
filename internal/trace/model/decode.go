package model

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

const hexPrefix = "hex:"

func (c *Call) arg(i int) Value {
	raw := c.Raw.Args[i]
	if i >= len(c.Func.Params) {
		v := scalar(api.T_void_pointer, raw)
		v.Name = fmt.Sprintf("arg%d", i)
		return v
	}
	p := &c.Func.Params[i]
	var v Value
	switch data, captured := c.Raw.Captured(record.Item(i)); {
	case p.Shape == api.Value:
		v = scalar(p.Type, raw)
	case !captured:
		v = scalar(api.T_void_pointer, raw)
	default:
		v = c.pointee(i, data)
		if v.form >= quoted {
			v.raw = raw
		}
	}
	v.Name = p.Name
	return v
}

// pointee decodes the bytes that parameter i pointed to.
func (c *Call) pointee(i int, data []byte) Value {
	p := &c.Func.Params[i]
	switch {
	case p.Query != api.None:
		return answer(api.FindQuery(uintptr(c.Raw.Args[p.Query])), data)
	case p.Shape == api.String:
		return Value{form: quoted, text: string(data)}
	case p.Shape == api.Strings:
		return c.strings(record.Item(i))
	case p.Shape == api.Properties:
		return properties(data)
	case p.Shape == api.One:
		return element(p.Type, data)
	case p.Shape == api.Argument && slices.Contains([]int{1, 2, 4, 8}, len(data)):
		// A kernel argument's type is not known. In hexadecimal, a handle looks as it does elsewhere.
		return Value{form: token, raw: tracefile.Number(data), text: hexadecimal(tracefile.Number(data))}
	}
	return array(p.Type, data)
}

func (c *Call) strings(tag record.Item) Value {
	var texts [][]byte
	for item, part := range c.Raw.Items() {
		switch last := len(texts) - 1; {
		case item.Tag() != tag:
		case item&record.Continued != 0 && last >= 0:
			texts[last] = append(texts[last], part...)
		default:
			texts = append(texts, slices.Clone(part))
		}
	}
	v := Value{form: list}
	for _, t := range texts {
		v.items = append(v.items, Value{form: quoted, text: string(t)})
	}
	return v
}

// answer decodes the result of a clGet*Info query, which is nil if the table does not have it.
func answer(q *api.Query, data []byte) Value {
	switch {
	case q == nil:
		return array(api.T_void, data)
	case q.Array || len(data) < int(q.Size):
		return array(q.Type, data)
	}
	return element(q.Type, data)
}

func array(id api.TypeID, data []byte) Value {
	t := &api.Types[id]
	switch t.Class {
	case api.Char:
		data, _, _ = bytes.Cut(data, []byte{0})
		return Value{form: quoted, text: string(data)}
	case api.Byte:
		return Value{form: token, text: hexPrefix + hex.EncodeToString(data)}
	}
	v := Value{form: list}
	for size := int(t.Size); len(data) >= size; data = data[size:] {
		v.items = append(v.items, element(id, data))
	}
	return v
}

func element(id api.TypeID, data []byte) Value {
	t := &api.Types[id]
	switch {
	case len(data) < int(t.Size):
		return array(api.T_void, data)
	case t.Class != api.Struct:
		return scalar(id, tracefile.Number(data[:t.Size]))
	}
	v := Value{form: fields}
	for _, f := range t.Fields {
		item := element(f.Type, data[f.Offset:])
		if f.Len > 0 {
			item = array(f.Type, data[f.Offset:][:f.Len*api.Types[f.Type].Size])
		}
		item.Name = f.Name
		v.items = append(v.items, item)
	}
	return v
}

func properties(data []byte) Value {
	v := Value{form: fields}
	for ; len(data) >= 16; data = data[16:] {
		key, valueType := tracefile.Number(data), api.T_cl_ulong
		if q := api.FindQuery(uintptr(key)); q != nil && !q.Array && api.Types[q.Type].Class != api.Struct {
			valueType = q.Type
		}
		item := scalar(valueType, tracefile.Number(data[8:]))
		item.Name = scalar(api.T_cl_properties, key).text
		v.items = append(v.items, item)
	}
	return v
}

func scalar(id api.TypeID, raw uint64) Value {
	t, signed := &api.Types[id], int64(raw)
	if t.Size == 4 {
		signed = int64(int32(raw))
	}
	v := Value{form: token, raw: raw}
	switch t.Class {
	case api.Address:
		if raw == 0 {
			return Value{}
		}
		v.text = hexadecimal(raw)
	case api.Enum, api.Flags, api.Property:
		v.text = t.NameOf(signed)
	case api.StatusCode:
		v.text = api.Status(raw).String()
	case api.PackedVersion:
		v.text = api.UnpackVersion(raw)
	case api.Float:
		v.text = fmt.Sprint(math.Float32frombits(uint32(raw)))
	case api.Signed:
		v.form, v.text = number, strconv.FormatInt(signed, 10)
	default:
		v.form, v.text = number, strconv.FormatUint(raw, 10)
	}
	return v
}

func hexadecimal(n uint64) string {
	return string(strconv.AppendUint(append(make([]byte, 0, 18), "0x"...), n, 16))
}
