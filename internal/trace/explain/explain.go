// Package explain holds the one table of OpenCL's rules. Given a call, the driver's evidence about it and,
// if there is a trace, the history of its objects, it names the rule that is broken, with the numbers and a fix.
//
// It never guesses. A rule that needs a fact which nobody knows stays undecided, and is listed as not ruled out.
package explain

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
)

// Call is an OpenCL call that has returned.
type Call struct {
	ID     api.ID
	Args   []uint64 // one for each parameter
	Status api.Status
	Result uint64 // the handle or pointer that it returned
	// Input returns the bytes that a pointer parameter led to, and whether they are known.
	Input    func(param int) ([]byte, bool)
	Evidence []byte  // from evidence.Gather, if any
	Log      []byte  // the compiler's whole log, if a trace has it
	History  History // nil without a trace
	// KernelSource, if there is no History, may fetch the source of a kernel that the Evidence describes.
	KernelSource func(kernel uint64) string
	// Refusal is why cleat did not send the call to the driver, if it did not.
	Refusal check.Verdict
	Version api.Version // of the platform, or 0
}

// Nature says how a failure may come about in a correct program.
type Nature uint8

// The natures.
const (
	Mistake  Nature = iota // it cannot
	Limit                  // the program may be trying values until one suits the device
	Optional               // the program may be finding out whether the device has a feature
	Probe                  // the call is how a program asks whether something exists
)

// Explanation says why a call failed, or why it should have.
type Explanation struct {
	Rule    string   // the stable name, or "" if no rule is shown to be broken
	Subject string   // the name of the kernel that the call is about, if any
	Cause   string   // one line, with the numbers
	Details []string // further lines: other broken rules, and where the objects were made
	Fix     string
	Nature  Nature
	// Risky says that data may be wrong, because the driver accepted the call.
	Risky bool
	Lack
}

// Lack is what a call was not given, where an earlier failure may be the reason.
type Lack struct {
	Missing        api.Object // the kind of an object
	MissingPointer bool       // a pointer that a driver returns, as for a mapping
	Unbuilt        uint64     // a program that has no executable
	Unset          []uint64   // indexes of a kernel's arguments
}

// String returns the cause and the fix as one line, for an error.
func (e Explanation) String() string {
	cause := e.Cause
	if e.Subject != "" {
		cause = fmt.Sprintf("kernel %q: %s", e.Subject, cause)
	}
	if e.Rule == "" {
		return cause
	}
	return fmt.Sprintf("%s; fix: %s [%s]", cause, e.Fix, e.Rule)
}

// rule is one condition under which the specification has a call fail.
type rule struct {
	name string
	// condition is the rule's cause in general words. It is shown when the rule could not be ruled out.
	condition string
	on        selector
	// statuses are what drivers return for it, the specification's first. With none, check decides.
	statuses []api.Status
	// check returns nil if the rule holds. It is nil for a cause that cannot be decided, which has no name either.
	check  func(*call) *breach
	nature Nature
	// trustsStatus marks a check that takes the status as part of its proof.
	trustsStatus bool
	// mayCrash marks such a check that also works for a call which never returned.
	mayCrash bool
	// accepted is what is at stake when a driver lets the call through.
	accepted risk
}

type risk uint8

const (
	unchecked risk = iota // successful calls are not held to this rule
	failsElsewhere
	dataAtRisk
)

// breach is a broken rule, in words.
type breach struct {
	cause, fix string
	details    []string
	// absurd is set for a value that no device takes, so that the program cannot have been looking for a limit.
	absurd bool
	Lack
}

func broken(format string, args ...any) *breach { return &breach{cause: fmt.Sprintf(format, args...)} }

func (b *breach) fixBy(format string, args ...any) *breach {
	b.fix = fmt.Sprintf(format, args...)
	return b
}

func (b *breach) with(details ...string) *breach {
	b.details = append(b.details, details...)
	return b
}

func (b *breach) onAnyDevice() *breach {
	b.absurd = true
	return b
}

// selector says which functions a rule is for.
type selector func(api.ID) bool

func only(ids ...api.ID) selector { return func(id api.ID) bool { return slices.Contains(ids, id) } }

func everyFunction(api.ID) bool { return true }

// taking selects the core functions that have one of some parameters.
func taking(names ...string) selector {
	return func(id api.ID) bool {
		f := &api.Funcs[id]
		return f.Since != 0 && slices.ContainsFunc(names, func(name string) bool { return f.Index(name) != api.None })
	}
}

func status(list ...api.Status) []api.Status { return list }

// table returns all rules. Where several are broken, the first one is named.
func table() []rule {
	return slices.Concat(handleRules, parameterRules, queryRules, deviceRules, propertyRules, bufferRules, imageRules, transferRules,
		imageTransferRules, sharedMemoryRules, programRules, optionRules, kernelRules, argumentRules, launchRules, resourceRules, eventRules, exhaustionRules)
}

type functionRules struct{ failed, accepted []*rule }

var rulesByFunction = sync.OnceValue(func() *[api.NumFuncs]functionRules {
	index, rules := new([api.NumFuncs]functionRules), table()
	for id := range index {
		for i := range rules {
			r := &rules[i]
			if !r.on(api.ID(id)) {
				continue
			}
			index[id].failed = append(index[id].failed, r)
			if r.accepted != unchecked {
				index[id].accepted = append(index[id].accepted, r)
			}
		}
	}
	return index
})

// Refused explains a call that has failed.
func Refused(given *Call) Explanation {
	c := newCall(given)
	rules := rulesByFunction()[c.ID].failed
	var e Explanation
	var open []string
	for _, r := range rules {
		if r.statuses != nil && !slices.Contains(r.statuses, c.Status) {
			continue
		}
		b, decided := c.apply(r)
		switch {
		case b != nil && e.Rule == "":
			e, c.explained = r.explanation(b), true
		case b != nil:
			e.Details = append(e.Details, fmt.Sprintf("Also: %s [%s].", b.cause, r.name))
		case !decided && r.condition != "":
			open = append(open, r.condition)
		}
	}
	if e.Rule == "" && c.Refusal.Fault.Rule() != "" {
		e = c.refusedByCleat()
	}
	if e.Rule == "" {
		e = c.underAnotherStatus(rules)
	}
	if e.Rule == "" {
		e = c.unexplained(open)
	}
	return c.complete(e)
}

// underAnotherStatus looks for a rule that is broken whatever the status, since drivers often pick another than the specification.
func (c *call) underAnotherStatus(rules []*rule) Explanation {
	if !slices.Contains(vagueStatuses, c.Status) {
		return Explanation{}
	}
	c.anyStatus = true
	for _, r := range rules {
		if r.trustsStatus {
			continue
		}
		if b, _ := c.apply(r); b != nil {
			if r.statuses != nil {
				b.with(fmt.Sprintf("The specification's status for this is %s.", r.statuses[0].Error()))
			}
			return r.explanation(b)
		}
	}
	return Explanation{}
}

// vagueStatuses are those that drivers return in the place of others.
var vagueStatuses = status(api.CL_INVALID_VALUE, api.CL_INVALID_OPERATION, api.CL_INVALID_ARG_VALUE, api.CL_INVALID_ARG_SIZE, api.CL_INVALID_MEM_OBJECT,
	api.CL_INVALID_BUFFER_SIZE, api.CL_INVALID_IMAGE_SIZE, api.CL_INVALID_IMAGE_DESCRIPTOR, api.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, api.CL_INVALID_HOST_PTR,
	api.CL_INVALID_WORK_GROUP_SIZE, api.CL_INVALID_WORK_ITEM_SIZE, api.CL_INVALID_GLOBAL_WORK_SIZE, api.CL_INVALID_EVENT, api.CL_INVALID_EVENT_WAIT_LIST,
	api.CL_INVALID_CONTEXT, api.CL_INVALID_DEVICE, api.CL_INVALID_PROPERTY, api.CL_INVALID_QUEUE_PROPERTIES, api.CL_INVALID_PROGRAM)

func (c *call) unexplained(open []string) Explanation {
	e := Explanation{
		Cause: "no rule is shown to be broken, and the specification gives no other cause for this status",
		Fix:   "look for the driver's own message, which some give to the callback of clCreateContext; or try the call on another driver",
	}
	if open = append(c.suspectHandles(), open...); len(open) > 0 {
		e.Cause = "no rule is shown to be broken; not ruled out: " + strings.Join(open, "; ")
		e.Fix = "check those causes, and " + e.Fix
	}
	if isQuery(c.ID) && c.Status == api.CL_INVALID_VALUE {
		e.Nature = Probe
	} else if slices.Contains(exhaustion, c.Status) {
		e.Nature = Limit
	}
	return e
}

// Checks reports whether [Accepted] has rules for a function.
func Checks(id api.ID) bool { return len(rulesByFunction()[id].accepted) > 0 }

// Accepted looks for a rule that a successful call breaks. It needs the call's History.
func Accepted(given *Call) (Explanation, bool) {
	return newCall(given).anyBreach(rulesByFunction()[given.ID].accepted)
}

// Unfinished looks for a rule that is broken by a call which never returned, as when a driver has crashed in it.
func Unfinished(given *Call) (Explanation, bool) {
	c := newCall(given)
	c.unfinished = true
	return c.anyBreach(slices.DeleteFunc(slices.Clone(rulesByFunction()[c.ID].failed), func(r *rule) bool {
		return r.accepted == unchecked && !r.mayCrash && (r.trustsStatus || r.nature != Mistake)
	}))
}

func (c *call) anyBreach(rules []*rule) (Explanation, bool) {
	c.anyStatus = true
	for _, r := range rules {
		if b, _ := c.apply(r); b != nil {
			e := r.explanation(b)
			e.Risky = r.accepted == dataAtRisk || c.unfinished
			if r.statuses != nil {
				e.Details = append(e.Details, fmt.Sprintf("Other drivers refuse the call with %s.", r.statuses[0].Error()))
			}
			return c.complete(e), true
		}
	}
	return Explanation{}, false
}

func (r *rule) explanation(b *breach) Explanation {
	e := Explanation{Rule: r.name, Cause: b.cause, Details: b.details, Fix: b.fix, Nature: r.nature, Lack: b.Lack}
	if b.absurd {
		e.Nature = Mistake
	}
	return e
}

// apply checks one rule. It discards a breach that was worked out from a fact which is not known.
func (c *call) apply(r *rule) (b *breach, decided bool) {
	if r.check == nil {
		return nil, false
	}
	c.unknown = false
	if b = r.check(c); c.unknown {
		return nil, false
	}
	return b, true
}

// firstBreach checks each item on its own, so that an unknown fact about one does not hide a breach by another.
func firstBreach[T any](c *call, items []T, check func(T) *breach) *breach {
	if c.unknown {
		return nil
	}
	anyUnknown := false
	for _, item := range items {
		c.unknown = false
		if b := check(item); b != nil && !c.unknown {
			return b
		}
		anyUnknown = anyUnknown || c.unknown
	}
	c.unknown = anyUnknown
	return nil
}

// complete adds the kernel's name, and says where the call's objects were made.
func (c *call) complete(e Explanation) Explanation {
	for i := range c.f.Params {
		p := &c.f.Params[i]
		if p.Shape != api.Value || p.Object <= api.Context {
			continue
		}
		if p.Object == api.Kernel {
			e.Subject = c.nameOf(c.Args[i], api.CL_KERNEL_FUNCTION_NAME)
		}
		e.Details = append(e.Details, c.origin(p.Name, c.Args[i])...)
	}
	return e
}
