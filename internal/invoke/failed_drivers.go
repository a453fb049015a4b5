package invoke

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/core/record"
)

type driverFailure struct{ library, reason string }

// driverFailures is kept for recordings that start later. The lock changes guards it.
var driverFailures []driverFailure

// NoteDriverFailure tells this and any later recording that the process has no platform of a registered driver.
// The reason is the dynamic linker's message, or "" if the library was loaded.
func NoteDriverFailure(library, reason string) {
	StartFromEnvironment()
	changes.Lock()
	defer changes.Unlock()
	failure := driverFailure{library, reason}
	if slices.Contains(driverFailures, failure) {
		return
	}
	driverFailures = append(driverFailures, failure)
	if r := current.Load(); r != nil {
		for file := range r.files {
			failure.write(file)
		}
	}
}

func (f driverFailure) write(file *record.File) {
	note := file.BeginNote()
	note.Text(record.NameField, []byte(f.library))
	note.Text(record.ReasonField, []byte(f.reason))
	file.EndNote(record.DriverFailureNote)
}
