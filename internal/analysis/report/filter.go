package report

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Filter chooses the lines of a log. The zero value chooses every call.
type Filter struct {
	Functions map[string]bool // see FindFunctions
	Threads   []int
	Errors    bool
	Commands  bool             // add a line for each command that was timed on a device
	Kernel    model.LaunchName // with the number 0, all that is about the kernel
	Object    ObjectName
}

// FindFunctions returns the entry points that match any of some shell patterns, or nil if there are no patterns.
// Letter case and the prefix cl do not matter.
func FindFunctions(patterns []string) (map[string]bool, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	found := map[string]bool{}
	for _, pattern := range patterns {
		plain, known := strings.ToLower(strings.TrimSpace(pattern)), false
		for i := range api.Funcs {
			name := api.Funcs[i].Name
			whole, _ := path.Match(plain, strings.ToLower(name))
			if bare, _ := path.Match("cl"+plain, strings.ToLower(name)); whole || bare {
				found[name], known = true, true
			}
		}
		if !known {
			return nil, fmt.Errorf("no OpenCL function matches %q: give a name such as clFinish, or a pattern such as 'clEnqueue*'", pattern)
		}
	}
	return found, nil
}

// ObjectName is the two parts of an object's label. The zero value is none.
type ObjectName struct {
	word   string
	number uint64
	// found is the object, once it has been made. Those that share its bytes count too.
	found *model.Object
}

// Set reads a label such as "buffer#7".
func (n *ObjectName) Set(label string) error {
	word, digits, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(label, " ", "")), "#")
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || number == 0 || !slices.Contains(model.Labels[:], word) {
		return fmt.Errorf("give a name as cleat log shows it, such as buffer#7; it begins with one of %s", strings.Join(model.Labels[:], ", "))
	}
	*n = ObjectName{word: word, number: number}
	return nil
}

func (n *ObjectName) is(o *model.Object) bool {
	if o.HasLabel(n.word, n.number) {
		n.found = o
		return true
	}
	if o == nil || n.found == nil || o.Layout == nil || n.found.Layout == nil {
		return false
	}
	a, b := o.Layout, n.found.Layout
	return a.Root == b.Root && a.Offset < b.End() && b.Offset < a.End()
}

func (n *ObjectName) isIn(l *model.Launch) bool {
	return n.is(l.Kernel) || n.is(l.Kernel.Parent) || slices.ContainsFunc(l.Arguments, func(a model.Argument) bool { return n.is(a.Object) })
}

// passesCall applies the conditions that do not depend on a launch. It must see every call.
func (f *Filter) passesCall(c *model.Call) (passes, hasObject bool) {
	hasObject = f.Object.number == 0 || slices.ContainsFunc(c.Touches(), func(t model.Touched) bool { return f.Object.is(t.Object) })
	return (f.Functions == nil || f.Functions[c.Func.Name]) && (f.Threads == nil || slices.Contains(f.Threads, c.TID)) && (!f.Errors || c.Failed()), hasObject
}

func (f *Filter) passesLaunch(l *model.Launch, hasObject bool) bool {
	return (f.Kernel.Kernel == "" || l.Kernel.Name == f.Kernel.Kernel) && (f.Kernel.Number == 0 || l.Number == f.Kernel.Number) && (hasObject || f.Object.isIn(l))
}

func (f *Filter) passes(c *model.Call) bool {
	passes, hasObject := f.passesCall(c)
	launches := c.Launches()
	if launches == nil && c.Is(api.Launches) && c.Kernel != nil { // it has failed
		launches = []model.Launch{{Kernel: c.Kernel, Arguments: c.Kernel.Arguments}}
	}
	if launches != nil {
		return passes && slices.ContainsFunc(launches, func(l model.Launch) bool { return f.passesLaunch(&l, hasObject) })
	}
	isAbout := c.KernelName() == f.Kernel.Kernel || slices.ContainsFunc(c.Made, func(o *model.Object) bool { return o.Name == f.Kernel.Kernel })
	return passes && hasObject && (f.Kernel.Kernel == "" || isAbout && f.Kernel.Number == 0)
}

// explainSilence returns an error if a filter has named something that the traces lack.
func (f *Filter) explainSilence(launches map[string]uint64) error {
	if f.Object.number != 0 && f.Object.found == nil {
		return fmt.Errorf("the trace has no %s#%d: cleat log shows each object's name beside its handle", f.Object.word, f.Object.number)
	}
	if f.Kernel.Kernel != "" && launches[f.Kernel.Kernel] < max(f.Kernel.Number, 1) {
		return NoSuchLaunch(f.Kernel, launches)
	}
	return nil
}
