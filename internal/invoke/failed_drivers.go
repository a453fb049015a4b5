package invoke

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/core/record"
)

type driverFailure struct{ library, source, reason string }

// driverFailures is kept for recordings that start later. The lock changes guards it.
var driverFailures []driverFailure

// NoteDriverFailure tells this and any later recording that a registered driver could not be loaded.
// The source is the file or variable that names the library, and the reason is the dynamic linker's message.
func NoteDriverFailure(library, source, reason string) {
	StartFromEnvironment()
	changes.Lock()
	defer changes.Unlock()
	failure := driverFailure{library, source, reason}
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
	note.Text(record.PathField, []byte(f.source))
	note.Text(record.ReasonField, []byte(f.reason))
	file.EndNote(record.DriverFailureNote)
}
