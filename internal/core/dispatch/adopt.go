package dispatch

import "github.com/cleat-cl/cleat/internal/api"

// opaqueTable stands for the table of every platform whose handles must not be followed.
const opaqueTable = 8

// Opaque reports whether the platform's handles are mere numbers, as in Apple's framework.
// Nothing tells them from those of another library, so a Registry can hold no other's platforms.
func (p *Platform) Opaque() bool { return p.Table == opaqueTable }

// Adopt is Build for a platform that is reached through the exports of a whole libOpenCL.
// Unless its handles are opaque, that library is a loader, and they point at their drivers' tables.
func (p *Platform) Adopt(ask *Asker, d *Driver, exports *Table, handle uintptr, opaque bool) (string, api.Status) {
	p.Handle, p.Driver, p.Table = handle, d.ID, opaqueTable
	if !opaque {
		if p.Table = TableOf(handle); p.Table == 0 {
			return "has no dispatch table", 0
		}
		p.Driver, p.ICD2 = p.Table, IsICD2(p.Table)
	}
	copy(p.Entries[:], exports[:])
	if status := p.Identify(ask); status != api.CL_SUCCESS {
		return "does not tell its name and version", status
	}
	p.DropMissing(false)
	p.Survey(ask)
	p.DropMissing(true)
	p.askForExtensions(ask, d)
	return "", 0
}
