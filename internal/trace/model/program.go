package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Program says what a program was made from. Two that are equal in both hold the same code.
type Program struct {
	// Content is the start of a SHA-256: of its source or its SPIR-V, or of the programs that were linked into it.
	// For a binary, which a trace does not hold, it is words such as "binary of 1234 bytes". It is "" if nothing is known.
	Content string
	Options string // of its last build, up to maxOptions bytes
}

const maxOptions = 1000

// Source returns the text that a call has made a program of. Many programs count the final NUL in a string's length, which is left out.
func (c *Call) Source() string {
	var source strings.Builder
	for _, part := range c.Arg("strings").Items() {
		source.WriteString(strings.TrimRight(part.Text(), "\x00"))
	}
	return source.String()
}

// BuildOptions returns those of a call that builds, compiles or links.
func (c *Call) BuildOptions() string {
	options, _ := c.Raw.Captured(record.Item(c.Func.Index("options")))
	return string(options)
}

// Built returns the program as a call that builds, compiles or links it leaves it.
func (c *Call) Built() (p Program) {
	if o := c.Program(); o != nil && o.Program != nil {
		p = *o.Program
	} else if c.ID == api.LinkProgram {
		p.Content = c.contentOfProgram()
	}
	if p.Options = c.BuildOptions(); len(p.Options) > maxOptions {
		p.Options = p.Options[:maxOptions] + "... " + digest([]byte(p.Options))
	}
	return p
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

func (c *Call) contentOfProgram() string {
	var data []byte
	switch c.ID {
	case api.CreateProgramWithBinary:
		length, _ := c.Raw.Word(record.Item(c.Func.Index("lengths")))
		return fmt.Sprintf("binary of %d bytes", length)
	case api.LinkProgram:
		for _, u := range c.Uses {
			if u.Program != nil {
				data = fmt.Appendf(data, "%q", *u.Program)
			}
		}
	default:
		data, _ = c.Raw.Captured(record.Item(max(c.Func.Index("strings"), c.Func.Index("il"), c.Func.Index("kernel_names"))))
	}
	if data == nil {
		return ""
	}
	return digest(data)
}

// build follows a build that has succeeded. Kernels keep the Program that they were made from.
func (p *Process) build(c *Call) {
	if o := c.Program(); o != nil {
		o.Program = new(c.Built())
	}
	p.lendToCallback(c)
}
