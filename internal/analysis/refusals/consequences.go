package refusals

import (
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/trace/explain"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// A program that ignores a failure goes on without the object, the argument or the executable that the call
// should have provided. The calls that fail for that reason are listed under the first, and get no findings.

// consequences has the last failure of a process to make each kind of object, and to return a pointer.
type consequences struct {
	unmade    [api.Accelerator + 1]*failure
	noPointer *failure
}

// noteLack remembers what a failed call has left the program without. The failure may be nil.
func (p *process) noteLack(c *model.Call, f *failure) {
	const indexParam = 1
	switch {
	case c.Is(api.SetsArgument) && c.Kernel != nil && c.Raw.Args[indexParam] < check.MaxArguments:
		p.objects.Of(c.Kernel).note(c.Raw.Args[indexParam], f)
	case c.Is(api.Builds) && c.Program() != nil:
		p.objects.Of(c.Program()).note(0, f)
	case c.Func.Creates != api.NoObject:
		p.unmade[c.Func.Creates] = f
	case c.Func.Returns == api.ReturnsValue:
		p.noPointer = f
	}
	for set := c.Func.Outputs; set != 0; set = set.Rest() {
		// A search for devices often asks for their number first, and with none has no list to pass.
		if i := set.First(); c.Raw.Args[i] != 0 || c.ID == api.GetDeviceIDs {
			p.unmade[c.Func.Params[i].Object] = f
		}
	}
}

func (o *object) note(index uint64, f *failure) {
	if o.failures == nil {
		o.failures = map[uint64]*failure{}
	}
	o.failures[index] = f
}

// foreignFailure returns the finding that another analysis has made at a call's site, or nil.
func (p *process) foreignFailure(c *model.Call) (f *failure) {
	place := c.Origin().Place()
	p.source.Findings.Any(func(other *draft.Finding) bool {
		if other.Site == place && place != "" && !IsOwn(other.Kind) {
			f = p.failureOf(other)
			f.foreign = true
		}
		return f != nil
	})
	return f
}

// causeOf returns the earlier failure that a failed call follows from, or nil.
func (p *process) causeOf(c *model.Call, e explain.Explanation) (cause *failure) {
	switch {
	case e.Unbuilt != 0 && p.Object(e.Unbuilt) != nil:
		return p.objects.Of(p.Object(e.Unbuilt)).failures[0]
	case e.Unset != nil:
		// It follows from earlier failures only if the program has tried to set every one of them.
		for _, index := range slices.Backward(e.Unset) {
			if cause = p.objects.Of(c.Kernel).failures[index]; cause == nil {
				break
			}
		}
		return cause
	case e.MissingPointer:
		return p.noPointer
	case e.Missing != api.NoObject:
		return p.unmade[e.Missing]
	}
	return nil
}

// followers are the calls that have failed because of a finding's own.
type followers struct {
	places []follower // the first few
	total  int
	// harmed is set if the program needed what the failed call should have made, and so was not just probing.
	harmed bool
}

type follower struct {
	at      model.Origin
	outcome string
	count   int
}

const shownFollowers = 5

func (f *followers) follow(c *model.Call, missing api.Object) {
	f.total++
	f.harmed = f.harmed || !c.Is(api.Releases) && missing != api.Event
	at, outcome := c.Origin(), "which returned NULL"
	if c.Failed() {
		outcome = "with " + c.Status.Error()
	} else if c.Kind == model.InFlight {
		outcome = "which never returned"
	}
	if i := slices.IndexFunc(f.places, func(other follower) bool { return other.at == at && other.outcome == outcome }); i >= 0 {
		f.places[i].count++
	} else if len(f.places) < shownFollowers {
		f.places = append(f.places, follower{at, outcome, 1})
	}
}

func (f *failure) sayFollowers() {
	var lines []string
	rest := f.total
	for _, later := range f.places {
		line := fmt.Sprintf("%s, %s", later.at, later.outcome)
		if later.count > 1 {
			line += fmt.Sprintf(" (%d times)", later.count)
		}
		lines, rest = append(lines, line), rest-later.count
	}
	if rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	f.SayList(fmt.Sprintf("The program went on, and %s failed for lack of its result:", text.Count(f.total, "later call")), lines)
}
