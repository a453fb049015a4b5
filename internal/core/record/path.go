package record

import "github.com/cleat-cl/cleat/internal/core/bare"

// path is the name of a file. A NUL follows its text.
type path struct {
	length   int
	overflow bool
	bytes    [4096]byte
}

func (p *path) text() []byte { return p.bytes[:p.length] }

func (p *path) reset() { p.length, p.overflow, p.bytes[0] = 0, false, 0 }

//go:noinline
func (p *path) add(text string) {
	if p.length+len(text) >= len(p.bytes) {
		p.overflow = true
		return
	}
	p.length += copy(p.bytes[p.length:], text)
	p.bytes[p.length] = 0
}

// setName expands the % signs in a name, and reports whether the result fits.
// On Linux it becomes absolute, so that the file can be opened again after the program has changed directory.
func (f *File) setName(name []byte) bool {
	f.name.reset()
	if name[0] != '/' {
		f.name.addWorkingDirectory()
	}
	var digits [20]byte
	for i := 0; i < len(name); i++ {
		part := name[i : i+1]
		if name[i] == '%' && i+1 < len(name) {
			switch name[i+1] {
			case 'h':
				part = f.workspace.hostName()
				i++
			case 'p':
				part = bare.Digits(&digits, ProcessID(), 10)
				i++
			case '%':
				i++
			}
		}
		f.name.add(bare.String(part))
	}
	f.live.setLive(bare.String(f.name.text()))
	return !f.name.overflow
}

// LivePath returns the name of a trace's live file: DIR/.NAME.live for DIR/NAME.
//
// A store to a mapping kills a process if the file has been cut. So cleat trace records in this
// hidden file, which users and log rotation leave alone, and moves the trace to its name at the end.
//
// It is not freestanding.
func LivePath(name string) string {
	var live path
	live.setLive(name)
	return string(live.text())
}

// setLive leaves the path empty if it would be too long.
func (p *path) setLive(name string) {
	base := len(name)
	for base > 0 && name[base-1] != '/' {
		base--
	}
	p.reset()
	p.add(name[:base])
	p.add(".")
	p.add(name[base:])
	p.add(".live")
	if p.overflow {
		p.reset()
	}
}
