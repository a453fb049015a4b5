package invoke

import (
	"fmt"
	"sync"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// CallRevised is Call for a function that has a former signature. The frame has the current one.
// If the platform is known to have a former one, the call is adapted to it, or refused if it cannot be.
func CallRevised(id api.ID, frame *ccall.Frame) error {
	p := rules.Route(&api.Funcs[id], &frame.Args, new(check.Verdict)).Platform
	if p == nil {
		return Call(id, frame) // which refuses it
	}
	former := signatureOn(p, id)
	if former == id {
		return Call(id, frame)
	}
	var adapted ccall.Frame
	if obstacle := adapt(&api.Funcs[id], &frame.Args, &api.Funcs[former], &adapted.Args); obstacle != "" {
		f := &api.Funcs[former]
		return Answer(id, frame, func() *Error {
			err := Unsupported(fmt.Sprintf("the platform has a revision of %s before %s, where %s", f.Extension, api.UnpackVersion(uint64(f.Until)), obstacle))
			err.Platform = p.Name.String()
			return err
		})
	}
	err := Call(former, &adapted)
	frame.Result = adapted.Result
	return err
}

// adapt rearranges the arguments of one signature for a former one. If that would lose or lack one, it says why.
func adapt(current *api.Func, args *api.Args, former *api.Func, adapted *api.Args) (obstacle string) {
	for i, p := range former.Params {
		from := current.Index(p.Name)
		if from == api.None {
			return fmt.Sprintf("the function takes %s, which this package cannot pass: update the driver", p.Name)
		}
		adapted[i] = args[from]
	}
	for i, p := range current.Params {
		empty := args[i] == 0 || p.Shape == api.Properties && api.PropertyWords(args[i]) == 0
		if !empty && former.Index(p.Name) == api.None {
			return fmt.Sprintf("the function takes no %s: pass nil, or update the driver", p.Name)
		}
	}
	return ""
}

type platformFunction struct {
	platform *dispatch.Platform
	id       api.ID
}

// signatures maps a platformFunction to the api.ID of its signature, so that the driver is asked once.
var signatures sync.Map

func signatureOn(p *dispatch.Platform, id api.ID) (entry api.ID) {
	if known, ok := signatures.Load(platformFunction{p, id}); ok {
		return known.(api.ID)
	}
	Ask(func(ask *dispatch.Asker) { entry, _ = p.Signature(ask, id) })
	signatures.Store(platformFunction{p, id}, entry)
	return entry
}
