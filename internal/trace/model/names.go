package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
)

// Labels are the words with which the names of objects begin.
var Labels = [...]string{
	api.NoObject: "memory", api.Platform: "platform", api.Device: "subdevice", api.Context: "context", api.Queue: "queue", api.Mem: "buffer",
	api.Program: "program", api.Kernel: "kernel", api.Event: "event", api.Sampler: "sampler", api.Semaphore: "semaphore",
	api.CommandBuffer: "commands", api.MutableCommand: "command", api.Accelerator: "accelerator", imageLabel: "image",
}

const imageLabel = kinds

// number gives a new object the next name of its kind.
func (r *Reader) number(o *Object, c *Call) {
	if o.label = o.Kind; o.Kind == api.Mem && c.Is(api.Describe) {
		o.label = imageLabel
	}
	r.made[o.label]++
	o.Number = r.made[o.label]
}

// Label returns a name such as "buffer#7", which no other object in its trace has. It is "" for an object whose creation is not in the trace.
func (o *Object) Label() string {
	if o == nil || o.Number == 0 {
		return ""
	}
	return fmt.Sprintf("%s#%d", Labels[o.label], o.Number)
}

// HasLabel is a faster way to compare the two parts of a Label.
func (o *Object) HasLabel(word string, number uint64) bool {
	return o != nil && o.Number == number && Labels[o.label] == word
}

// Touched is an object that a call uses or makes, and the handle or the pointer that stands for it there.
type Touched struct {
	*Object
	Parameter string // such as "event_wait_list[2]", or "result"
	Value     uint64
}

// Touches returns the objects in a call's arguments and results.
func (c *Call) Touches() (all []Touched) {
	for _, u := range c.Uses {
		all = append(all, Touched{u.Object, u.Parameter(), u.Handle})
	}
	for _, o := range c.Made {
		place := "result"
		for set := roles[c.ID].outputs; set != 0 && o.Handle != c.ResultHandle(); set = set.Rest() {
			if param := &c.Func.Params[set.First()]; param.Object == o.Kind {
				place = Use{Param: param, Element: int32(slices.Index(c.Made, o))}.Parameter()
			}
		}
		all = append(all, Touched{o, place, o.Handle})
	}
	for _, p := range c.Pointers {
		all = append(all, Touched{p.Object, p.Param.Name, p.Address})
	}
	return slices.DeleteFunc(all, func(t Touched) bool { return t.Number == 0 })
}

// Labelled returns a value in which each handle of some objects is followed by its label.
func (v Value) Labelled(objects []Touched) Value {
	if v.form == token && strings.HasPrefix(v.text, "0x") {
		for _, o := range objects {
			if v.text == hexadecimal(o.Value) {
				v.text += " " + o.Label()
				break
			}
		}
	}
	if len(v.items) > 0 && len(objects) > 0 {
		v.items = slices.Clone(v.items[:min(len(v.items), shownItems+1)])
		for i := range v.items {
			v.items[i] = v.items[i].Labelled(objects)
		}
	}
	return v
}
