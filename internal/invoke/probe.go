package invoke

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
)

// Probe is [Call] for a question of cleat's own that a driver may refuse, such as an optional query.
// It is checked and passes through layers, but is not recorded, so that a refusal is not blamed on the program.
// The error is nil or an api.Status.
func Probe(id api.ID, frame *ccall.Frame) error {
	c := newPassage(id, &frame.Args)
	defer c.free()
	if c.before() {
		c.send()
	}
	c.after()
	if c.Status != api.CL_SUCCESS {
		return c.Status
	}
	return nil
}
