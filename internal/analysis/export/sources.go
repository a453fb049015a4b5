package export

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// program stands for all the programs that have one source.
type program struct {
	name    string // "program-N": nothing in a trace may choose a path
	options map[[sha256.Size]byte]bool
}

type sources struct {
	directory string
	written   []string
	programs  int
	bySource  map[[sha256.Size]byte]*program
	byObject  model.Attachment[*program]
}

// Sources writes each distinct kernel source into a directory, and beside it each distinct
// string of options that it was built with. It returns the files.
func Sources(directory string, s *report.Source) (paths []string, err error) {
	x := &sources{directory: directory, bySource: map[[sha256.Size]byte]*program{}}
	if err = s.Export(x.add); err == nil && x.written == nil {
		err = errors.New("there is nothing to write: no program was made from source or built in these traces")
	}
	return x.written, err
}

func (x *sources) add(c *model.Call) error {
	switch {
	case c.ID == api.CreateProgramWithSource:
		return x.source(x.programOf(c), c.Arg("strings").Items())
	case c.Is(api.Builds):
		return x.build(x.programOf(c), c.Arg("options"))
	}
	return nil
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
	return &program{fmt.Sprint("program-", x.programs), map[[sha256.Size]byte]bool{}}
}

func (x *sources) source(slot **program, parts []model.Value) (err error) {
	var source []byte
	for _, part := range parts {
		// Many programs count the final NUL in a string's length.
		source = append(source, strings.TrimRight(part.Text(), "\x00")...)
	}
	sum := sha256.Sum256(source)
	if x.bySource[sum] == nil && source != nil {
		x.bySource[sum] = x.newProgram()
		err = x.write(x.bySource[sum].name+".cl", source)
	}
	*slot = x.bySource[sum]
	return err
}

func (x *sources) build(slot **program, argument model.Value) error {
	if *slot == nil {
		*slot = x.newProgram()
	}
	var options []byte
	if argument.Uint() != 0 {
		options = []byte(argument.Text())
	}
	p, sum := *slot, sha256.Sum256(options)
	if p.options[sum] {
		return nil
	}
	p.options[sum] = true
	if len(p.options) == 1 {
		return x.write(p.name+".options", options)
	}
	return x.write(fmt.Sprintf("%s.%d.options", p.name, len(p.options)), options)
}

func (x *sources) write(name string, content []byte) error {
	if err := os.MkdirAll(x.directory, 0o777); err != nil {
		return fmt.Errorf("cannot make the directory %q: %w", x.directory, errors.Unwrap(err))
	}
	path := filepath.Join(x.directory, name)
	err := ToFile(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
	if err == nil {
		x.written = append(x.written, path)
	}
	return err
}
