package export

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// program stands for all the programs that have one source.
type program struct {
	name    string // "program-N": nothing in a trace may choose a path
	options map[[sha256.Size]byte]bool
	// These are held back until the program is used within the source's range.
	unwritten []file
	notice    string
}

type file struct{ name, content string }

type sources struct {
	directory string
	written   []string
	lacking   []string
	programs  int
	bySource  map[[sha256.Size]byte]*program
	byObject  model.Attachment[*program]
}

// Sources writes each distinct kernel source into a directory, and beside it each distinct
// string of options that it was built with. It returns the files, and a sentence for each program whose source is not in the trace.
// In a source's range are the programs that are made, built or launched there.
func Sources(directory string, s *report.Source) (paths, lacking []string, err error) {
	x := &sources{directory: directory, bySource: map[[sha256.Size]byte]*program{}}
	if err = s.Each(x.add); err == nil && x.written == nil {
		err = errors.New("there is nothing to write: no program was made from source or built in these traces")
	}
	return x.written, x.lacking, err
}

func (x *sources) add(c *model.Call) (err error) {
	if c.Func.Creates == api.Program || c.Is(api.Builds) {
		slot := x.programOf(c)
		switch {
		case c.ID == api.CreateProgramWithSource:
			x.source(slot, c.Source())
		case c.Is(api.Builds):
			x.build(slot, c.BuildOptions())
		case !c.Failed():
			x.withoutSource(slot, c)
		}
		if !c.IsOutside {
			return x.flush(*slot)
		}
	}
	for _, l := range c.Launches() {
		if l.Kernel.Parent != nil && !c.IsOutside {
			err = errors.Join(err, x.flush(*x.byObject.Of(l.Kernel.Parent)))
		}
	}
	return err
}

// programOf returns the place for the program that a call makes or builds. It is a new one if the call has no program.
func (x *sources) programOf(c *model.Call) **program {
	if o := c.Program(); o != nil {
		return x.byObject.Of(o)
	}
	return new(*program)
}

func (x *sources) newProgram() *program {
	x.programs++
	return &program{name: fmt.Sprint("program-", x.programs), options: map[[sha256.Size]byte]bool{}}
}

func (x *sources) source(slot **program, source string) {
	sum := sha256.Sum256([]byte(source))
	if x.bySource[sum] == nil && source != "" {
		p := x.newProgram()
		x.bySource[sum], p.unwritten = p, []file{{p.name + ".cl", source}}
	}
	*slot = x.bySource[sum]
}

func (x *sources) withoutSource(slot **program, c *model.Call) {
	*slot = x.newProgram()
	switch c.ID {
	case api.CreateProgramWithBinary:
		(*slot).notice = fmt.Sprintf("%s came only as a binary, through %s. If the program keeps a cache, cleat trace --from-source makes it build from source", (*slot).name, c.Origin())
	default:
		(*slot).notice = fmt.Sprintf("%s has no source: it came through %s", (*slot).name, c.Origin())
	}
}

func (x *sources) build(slot **program, options string) {
	if *slot == nil {
		*slot = x.newProgram()
	}
	p, sum := *slot, sha256.Sum256([]byte(options))
	if p.options[sum] {
		return
	}
	name := p.name + ".options"
	if p.options[sum] = true; len(p.options) > 1 {
		name = fmt.Sprintf("%s.%d.options", p.name, len(p.options))
	}
	p.unwritten = append(p.unwritten, file{name, options})
}

// flush writes what has been held back of a program, which may be nil.
func (x *sources) flush(p *program) (err error) {
	if p == nil {
		return nil
	}
	for _, f := range p.unwritten {
		err = errors.Join(err, x.write(f))
	}
	if p.notice != "" {
		x.lacking = append(x.lacking, p.notice)
	}
	p.unwritten, p.notice = nil, ""
	return err
}

func (x *sources) write(f file) error {
	if err := os.MkdirAll(x.directory, 0o777); err != nil {
		return fmt.Errorf("cannot make the directory %q: %w", x.directory, errors.Unwrap(err))
	}
	path := filepath.Join(x.directory, f.name)
	err := ToFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, f.content)
		return err
	})
	if err == nil {
		x.written = append(x.written, path)
	}
	return err
}
