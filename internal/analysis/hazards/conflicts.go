package hazards

import (
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Suspicion is a conflict between two uses of some memory, of which at least one is a launch. It is real if that launch touches the bytes.
type Suspicion struct {
	Earlier, Later Use
	// Bytes holds all that both may touch. Like the boxes of the uses, it lies in their root, as the model defines that.
	Bytes api.Box
	// IsPlain says that the conflict is real unless a kernel never touches its argument. A plain trace reports such a one.
	IsPlain bool

	kind, detail string
	at           model.Origin
	memory       string
	fix, order   string
}

// Use is one side of a Suspicion.
type Use struct {
	api.Box
	// Kernel, Launch and Argument identify the argument of a launch. For any other use, Kernel is "", and Writes says what it does.
	Kernel   string
	Launch   uint64
	Argument int
	Writes   bool
	// Parameter is the name of the argument, or "".
	Parameter string

	what string
}

type suspicionKey struct {
	kind           string
	earlier, later model.Origin
	kernels        [2]string
	arguments      [2]int
}

const (
	// maxSuspicions bounds the work of a replay, and maxAlike is how many of those are about one pair of places.
	maxSuspicions, maxAlike = 64, 2
)

func (p *process) use(l *label, a *access) Use {
	u := Use{Box: a.Box, Writes: a.writes, Argument: a.argument, what: l.String()}
	if l.kernel != nil {
		if u.Kernel, u.Launch = l.kernel.Name, l.launch; !l.kernel.Ended() {
			u.Parameter = p.ParameterName(p.Process, l.kernel, a.argument)
		}
	}
	return u
}

func (u *Use) describe(verb string) string {
	switch {
	case u.Kernel == "":
		return u.what + " " + verb + " them"
	case u.Parameter == "":
		return fmt.Sprintf("%s, %s them as argument %d", u.what, verb, u.Argument)
	}
	return fmt.Sprintf("%s, %s them as argument %d (%s)", u.what, verb, u.Argument, u.Parameter)
}

func (u *Use) verb() string {
	switch {
	case u.Writes:
		return "writes"
	case u.Kernel != "":
		return "uses"
	}
	return "reads"
}

// isPlain is for a launch's access and another's. Kernels may each write a part of a buffer, so two launches are never plain.
func isPlain(launch, other *access) bool {
	return other.argument == noArgument && covers(other.Box, launch.Box) && (other.writes || launch.writes)
}

// admit reports whether a conflict is worth describing.
func (p *process) admit(key suspicionKey, isPlain bool) bool {
	if !p.KeepsSuspicions || key.kernels == [2]string{} {
		return isPlain
	}
	if p.suspected == nil {
		p.suspected = map[suspicionKey]int{}
	}
	switch alike := p.suspected[key]; {
	case alike == maxAlike:
		return false
	case len(p.Suspicions) >= maxSuspicions:
		if p.LeftOut++; len(p.suspected) < 1<<16 {
			p.suspected[key] = maxAlike
		}
		return isPlain
	default:
		p.suspected[key]++
		return true
	}
}

func kernelName(l *label) string {
	if l.kernel == nil {
		return ""
	}
	return l.kernel.Name
}

func (p *process) conflict(earlier *past, cmd *command, a *access) {
	plain := earlier.kernel == nil && cmd.kernel == nil || cmd.kernel != nil && isPlain(a, &earlier.access) || earlier.kernel != nil && isPlain(&earlier.access, a)
	if !plain && !p.KeepsSuspicions {
		return
	}
	shared, found := common(earlier.Box, a.Box)
	key := suspicionKey{Race, earlier.at, cmd.at, [2]string{kernelName(&earlier.label), kernelName(&cmd.label)}, [2]int{earlier.argument, a.argument}}
	if !found || !p.admit(key, plain) {
		return
	}
	s := &Suspicion{Earlier: p.use(&earlier.label, &earlier.access), Later: p.use(&cmd.label, a), Bytes: shared, IsPlain: plain, kind: Race, at: cmd.at}
	s.detail, s.memory = fmt.Sprint(earlier.at, key.kernels), describeMemory(a.root)
	if a.root == nil {
		s.kind = HostRace
	}
	s.order = fmt.Sprintf("They are in different queues, from %s and from %s, and no event or wait on the host orders them.", earlier.queue.object.Made, cmd.queue.object.Made)
	s.fix = fmt.Sprintf("put the event of %s into the wait list of this call", earlier.at)
	if !earlier.hasEvent {
		s.fix = fmt.Sprintf("have %s return an event, and put that into the wait list of this call", earlier.at)
	}
	if earlier.queue == cmd.queue {
		s.order = fmt.Sprintf("Their queue, from %s, is out of order, and no event, barrier or wait on the host orders them.", cmd.queue.object.Made)
		s.fix += "; or enqueue a barrier between them"
	}
	p.settle(s)
}

func (p *process) checkMappings(cmd *command, a *access) {
	for _, m := range a.mappings {
		if !m.writes && a.isReadOnly {
			continue
		}
		plain := cmd.kernel == nil || isPlain(a, &m.access)
		if !plain && !p.KeepsSuspicions {
			continue
		}
		shared, found := common(m.Box, a.Box)
		if !found || !p.admit(suspicionKey{MappedUse, m.at, cmd.at, [2]string{kernelName(&cmd.label)}, [2]int{a.argument}}, plain) {
			continue
		}
		s := &Suspicion{Earlier: p.use(&label{at: m.at}, &m.access), Later: p.use(&cmd.label, a), Bytes: shared, IsPlain: plain, kind: MappedUse, at: cmd.at}
		s.detail, s.memory = fmt.Sprint(m.at, kernelName(&cmd.label)), describeMemory(a.root)
		s.order = "A device with memory of its own gets the host's changes only when they are unmapped."
		if !m.writes {
			s.order = "The host may see the old bytes, or the new."
		}
		s.fix = "unmap the memory before this call, and map it again afterwards if the host still needs it"
		p.settle(s)
	}
}

func (p *process) settle(s *Suspicion) {
	if p.KeepsSuspicions && s.Earlier.Kernel+s.Later.Kernel != "" && len(p.Suspicions) < maxSuspicions {
		p.Suspicions = append(p.Suspicions, s)
	} else if f := s.Report(p.Findings); f != nil {
		f.NeedsWholeTrace = true
	}
}

func describeMemory(root *model.Object) string {
	switch {
	case root == nil:
		return ""
	case root.Kind != api.Mem:
		return fmt.Sprintf("the shared memory of %d bytes from %s", root.Size, root.Made)
	case root.Layout.Image != nil:
		return fmt.Sprintf("the image of %d bytes from %s", root.Layout.Size(), root.Made)
	}
	return fmt.Sprintf("the buffer of %d bytes from %s", root.Size, root.Made)
}

// Report makes the suspicion a finding. It returns that if it is new.
func (s *Suspicion) Report(findings *draft.List) *draft.Finding {
	f, isNew := findings.At(s.at, s.kind, finding.Warning, s.detail)
	if !isNew {
		return nil
	}
	subject := "races"
	if s.Later.Kernel != "" {
		subject = fmt.Sprintf("launches %s:%d, which races", s.Later.Kernel, s.Later.Launch)
	}
	bytes := fmt.Sprintf("%d bytes from byte %d of %s", s.Bytes.Size(), s.Bytes.Offset, s.memory)
	if s.kind == HostRace {
		bytes = fmt.Sprintf("%d bytes of the host's memory at %#x", s.Bytes.Size(), s.Bytes.Offset)
	}
	if s.kind == MappedUse {
		purpose := map[bool]string{true: "writing", false: "reading"}[s.Earlier.Writes]
		f.Headline(s.at, "%s memory that is mapped for %s", strings.TrimSuffix(subject, "races")+s.Later.verb(), purpose)
		f.SayList(bytes+":", []string{s.Earlier.what + " has mapped them", s.Later.describe(s.Later.verb())})
	} else {
		f.Headline(s.at, "%s with %s", subject, s.Earlier.what)
		f.SayList("Both touch "+bytes+":", []string{s.Earlier.describe(s.Earlier.verb()), s.Later.describe(s.Later.verb())})
	}
	f.Say("%s", s.order)
	f.Fix = s.fix
	return f
}
