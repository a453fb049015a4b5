package dispatch

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// Signature returns the entry of api.Funcs that describes the platform's function of the same name
// as id: id itself, or a former signature. If the signature is not certain, it returns id and false,
// and nothing may be assumed about the function's arguments. p may be nil, if the platform is unknown.
//
// Only for a function of a provisional extension does it ask the driver, and overwrite ask's buffer.
func (p *Platform) Signature(ask *Asker, id api.ID) (entry api.ID, certain bool) {
	extension := api.FindProvisional(api.Funcs[id].Extension)
	if extension == api.None {
		return id, true
	}
	if p == nil {
		return id, false
	}
	var reported reportedRevisions
	reported.askDevices(ask, p)
	if !reported[extension].seen {
		return id, false
	}
	// One function that cleat cannot follow makes objects that it would not recognise in the others.
	for i := range api.Provisionals {
		if api.Provisionals[i].Family == api.Provisionals[extension].Family && !reported[i].understood(&api.Provisionals[i]) {
			return id, false
		}
	}
	return id.InRevision(reported[extension].lowest), true
}

// reportedRevisions holds what a platform's devices say about each of api.Provisionals.
// The platform's own list is not used: PoCL 7.1 has an outdated revision in it.
type reportedRevisions [len(api.Provisionals)]revisionRange

type revisionRange struct {
	lowest, highest api.Revision
	seen            bool
}

func (r *reportedRevisions) askDevices(ask *Asker, p *Platform) {
	// A cl_name_version is a revision and then a name.
	const size = 4 + api.CL_NAME_VERSION_MAX_NAME_SIZE
	var devices [MaxDevices]uintptr
	for _, device := range p.ListDevices(ask, &devices) {
		length, _ := ask.fill(p.Entries[api.GetDeviceInfo], device, api.CL_DEVICE_EXTENSIONS_WITH_VERSION, uintptr(len(ask.Buffer)))
		for offset := uintptr(0); offset+size <= length; offset += size {
			name := bare.CString(ask.buffer()+offset+4, api.CL_NAME_VERSION_MAX_NAME_SIZE)
			if i := api.FindProvisional(bare.String(name)); i != api.None {
				r[i].add(*api.Pointer[api.Revision](ask.buffer() + offset))
			}
		}
	}
}

func (r *revisionRange) add(revision api.Revision) {
	if !r.seen {
		r.lowest, r.seen = revision, true
	}
	r.lowest, r.highest = min(r.lowest, revision), max(r.highest, revision)
}

// understood reports whether the table knows every revision in the range, and they share their signatures.
func (r *revisionRange) understood(extension *api.Provisional) bool {
	if !r.seen {
		return true
	}
	for id := range api.Funcs {
		if f := &api.Funcs[id]; r.lowest < f.Until && f.Until <= r.highest && f.Extension == extension.Name {
			return false
		}
	}
	return extension.Oldest <= r.lowest && r.highest <= extension.Newest
}
