package export

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// spanKind is what many spans have in common. Its JSON has the keys of report.Find.
type spanKind struct {
	Name      string     `json:"name"`
	Function  string     `json:"function"`
	Class     string     `json:"class"`
	Kernel    string     `json:"kernel,omitempty"`
	Direction string     `json:"direction,omitempty"`
	Region    string     `json:"region,omitempty"`
	Status    string     `json:"status,omitempty"`
	Code      api.Status `json:"code,omitempty"`
	InFlight  bool       `json:"inFlight,omitempty"`
	Platform  string     `json:"platform,omitempty"`
	Site      string     `json:"site,omitempty"`
	Stack     []int      `json:"stack,omitempty"` // indexes in Frames
}

type kindKey struct {
	kind                      model.Kind
	status                    api.Status
	origin                    model.Origin
	kernel, direction, region string
	platform                  *model.Platform
}

// spanKinds numbers the kinds of a timeline's spans.
type spanKinds struct {
	Kinds  []spanKind `json:"kinds"`
	Frames []string   `json:"frames"`

	kinds  map[kindKey]int
	frames map[model.Site]int
}

func newSpanKinds() spanKinds {
	return spanKinds{[]spanKind{}, []string{}, map[kindKey]int{}, map[model.Site]int{}}
}

func (s *spanKinds) add(key kindKey, k spanKind) int {
	s.kinds[key], s.Kinds = len(s.Kinds), append(s.Kinds, k)
	return len(s.Kinds) - 1
}

func (s *spanKinds) ofRegion(name string) int {
	key := kindKey{region: name}
	if number, known := s.kinds[key]; known {
		return number
	}
	return s.add(key, spanKind{Name: text.Safe(name), Region: text.Safe(name), Class: "region"})
}

func (s *spanKinds) ofCall(c *model.Call) int {
	direction, _ := c.Transfer()
	key := kindKey{c.Kind, c.Status, c.Origin(), c.KernelName(), direction, "", c.Platform()}
	if key.kernel == "" && len(c.Batch) > 0 {
		key.kernel = c.Batch[0].Kernel.Name
	}
	if number, known := s.kinds[key]; known {
		return number
	}
	k := spanKind{Name: nameOf(c), Function: c.Func.Name, Class: classOf(c, direction), Kernel: text.Safe(key.kernel), Direction: direction, Site: text.Safe(key.origin.Place())}
	if c.Kind != model.Executed {
		k.Status, k.Code, k.InFlight = statusOf(c), c.Status, c.Kind == model.InFlight
	}
	if key.platform != nil {
		k.Platform = text.Safe(key.platform.Name)
	}
	for _, site := range key.origin.Stack() {
		if _, known := s.frames[site]; !known {
			s.frames[site], s.Frames = len(s.Frames), append(s.Frames, text.Safe(site.AsFrame()))
		}
		k.Stack = append(k.Stack, s.frames[site])
	}
	return s.add(key, k)
}

// classOf chooses a colour of page/page.css.
func classOf(c *model.Call, direction string) string {
	switch {
	case c.Failed() || c.Kind == model.InFlight:
		return "failed"
	case c.Is(api.Launches) || len(c.Batch) > 0:
		return "kernel"
	case direction == "write" || direction == "read":
		return direction
	case direction != "":
		return "copy"
	case c.Is(api.Waits):
		return "wait"
	case c.Is(api.Builds):
		return "build"
	}
	return "other"
}
