package icd

import (
	"errors"

	"github.com/cleat-cl/cleat/internal/invoke"
)

// noteFailedDrivers puts the drivers that gave no platform into the trace, if one is being recorded or is started later.
func (s *Set) noteFailedDrivers() {
	for _, d := range s.Drivers {
		if d.Err == nil || d.Library == "" || errors.Is(d.Err, ErrDuplicate) {
			continue
		}
		reason := ""
		if linkerError := errors.Unwrap(d.Err); d.Path == "" && linkerError != nil {
			reason = linkerError.Error()
		}
		invoke.NoteDriverFailure(d.Library, reason)
	}
}
