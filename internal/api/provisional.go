package api

// Revision is the version of an extension, packed as a cl_version.
type Revision uint32

// Provisional describes an extension whose functions have not had the same signatures in all its
// revisions, or may yet change. A driver's functions of that extension can only be understood if
// it reports a revision from Oldest to Newest.
type Provisional struct {
	Name           string
	Oldest, Newest Revision
	// Family is equal for extensions that use each other's objects.
	Family uint8
}

// FindProvisional returns the index of an extension in [Provisionals], or None.
func FindProvisional(extension string) int {
	for i := range Provisionals {
		if Provisionals[i].Name == extension {
			return i
		}
	}
	return None
}

// InRevision returns the entry that describes a function in one revision of its extension:
// a former signature if there is one for that revision, and otherwise id itself.
func (id ID) InRevision(revision Revision) ID {
	for former := ID(NumSlots); former < NumFuncs; former++ {
		if f := &Funcs[former]; revision < f.Until && f.Name == Funcs[id].Name {
			return former
		}
	}
	return id
}
