// Package script turns a capture into steps that one device can take one after another, with the same results.
//
// Three stages do that. The decoder makes steps of calls. The window puts them into the order in which the calls began, and holds a
// read until its data has come. The scheduler holds back those that wait for a user event. Memory stays bounded however long the capture is.
package script

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Kind says what a Step does.
type Kind uint8

// The kinds of step.
const (
	Write    Kind = iota + 1 // put Data into To
	Patch                    // put into To those bytes of Data that differ from Earlier
	Fill                     // repeat Pattern over To
	Copy                     // copy Size bytes from From to To
	Run                      // make the Launch
	Check                    // the program has read Data from From
	Free                     // the storage of To is no longer needed
	Obstacle                 // the program has done something that cannot be replayed

	// The scheduler takes these itself.
	order        // only orders other steps, as a marker does
	setEvent     // gives a user event its status
	renew        // replaces the Data of a Write that has not run
	sharedBefore // has memory that the host can change without a call, before a command uses it
	sharedAfter  // has it after the last command has ended
)

// Step is a part of a replay. Which fields are set depends on its Kind.
type Step struct {
	Kind Kind
	At   model.Origin
	From Region
	To   Region
	// A Copy begins at these positions within the content of its regions.
	FromPosition, ToPosition, Size uint64

	Data, Earlier tracefile.Blob
	// Unsure says that the program may have changed the Data of a Check before it was captured, so that a difference proves nothing.
	Unsure bool
	// Unknown says that a Check has no Data, as when the program never waited for the read.
	Unknown bool
	Pattern []byte
	Image   *api.Image // if not nil, the Pattern is a colour for this image
	Launch  *Launch
	// Problem and Way describe an Obstacle: what cannot be replayed, and the way round it.
	Problem, Way string

	scheduling
}

// Storage is a buffer, an image or an allocation that has bytes of its own.
type Storage struct {
	device.Memory
	Made model.Origin

	isFineGrained bool
	holdsPointer  model.Origin // the call that stored the address of shared virtual memory in it, if any
	// For memory that the host can change without a call: what the host last saw there, and whether a command has used it since.
	baseline *tracefile.Blob
	used     bool
}

// String says what the storage is, and where it comes from.
func (s *Storage) String() string {
	noun := "buffer"
	if s.Image != nil {
		noun = "image"
	} else if s.Shared {
		noun = "shared memory"
	}
	return fmt.Sprintf("the %s of %d bytes from %s", noun, s.Size, s.Made)
}

// Region is a part of a storage.
type Region struct {
	*Storage
	api.Box
}

// Whole returns all of a storage.
func (s *Storage) Whole() Region { return Region{s, api.Range(0, s.Size)} }

// OnDevice returns the region as a device knows it.
func (r Region) OnDevice() device.Region { return device.Region{Memory: r.ID, Box: r.Box} }

// Launch is a launch with all that it needs but the content of its memory.
type Launch struct {
	device.Launch
	Number  uint64 // among the launches of kernels with its name
	Program *Program
	// Storages has the storage of each argument that has a View, and nil for the others.
	Storages []*Storage
	Device   *model.Device   // that it was captured on, or nil
	Platform *model.Platform // likewise
}

// Name returns words such as "blur:3".
func (l *Launch) Name() string { return fmt.Sprintf("%s:%d", l.Kernel, l.Number) }
