package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// Objects remembers the kind and platform of each object that the program holds a reference to.
type Objects struct{ table bare.Table }

const (
	platformShift = 8
	oneReference  = 1 << 32
)

// Find returns an object's kind and the Number of its platform, or api.NoObject.
func (o *Objects) Find(handle uintptr) (api.Object, uint32) {
	facts := o.table.Get(handle)
	return api.Object(facts), uint32(facts) >> platformShift
}

// Add notes a new object with one reference.
func (o *Objects) Add(handle uintptr, kind api.Object, platform uint32) {
	o.table.Set(handle, uint64(kind)|uint64(platform)<<platformShift|oneReference)
}

// Count changes the references to a known object, and forgets it when none is left.
func (o *Objects) Count(handle uintptr, change int64) {
	o.table.Change(handle, change*oneReference, oneReference-1)
}
