package script

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/include"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Program is a program as it was built.
type Program struct {
	// BinaryFor is the device that a binary in it is for, or nil. Made is the call that gave that binary.
	BinaryFor *model.Device
	Made      model.Origin

	units       []unit
	linkOptions string
	problem     string // why it cannot be replayed, or ""
	recipes     map[*Change]*device.Recipe
}

// unit is a program that is not linked from others.
type unit struct {
	source    string
	il        []byte
	binary    *tracefile.Blob
	constants []device.Constant
	options   string
	headers   map[string]tracefile.Note // the files that it includes, by the keys of their directives; nil if they were not looked for
	embedded  map[string]string         // the headers that clCompileProgram was given, by name
}

// program is the state of a program object.
type program struct {
	Program          // as it was created
	built   *Program // by its last build, or nil
}

// maxBinaryBytes is the largest binary that is replayed.
const maxBinaryBytes = 256 << 20

func (d *decoder) changeProgram() {
	o := d.Program()
	if o == nil {
		return
	}
	p := d.programs.Of(o)
	switch {
	case d.ID == api.GetProgramInfo:
		for _, data := range d.data {
			if data.Role == record.Fetched && data.IsWhole() && p.built != nil && p.built.BinaryFor == nil {
				d.fetched[identify(&data.Blob)] = p.built
			}
		}
	case d.ID == api.LinkProgram:
		p.built = d.link()
	case d.Func.Creates == api.Program:
		d.createProgram(p)
	case len(p.units) == 0: // it is older than the capture, or has a problem, or is a binary whose source is known
	case d.ID == api.SetProgramSpecializationConstant:
		value, _ := d.Raw.Captured(record.Item(d.Func.Index("spec_value")))
		p.units[0].constants = append(slices.Clip(p.units[0].constants), device.Constant{ID: uint32(d.Number("spec_id")), Value: slices.Clone(value)})
	default:
		p.built = &Program{BinaryFor: p.BinaryFor, Made: p.Made, units: []unit{d.build(p.units[0])}}
	}
}

func identify(binary *tracefile.Blob) record.Digest {
	var all []byte
	for _, digest := range binary.Digests() {
		all = append(all, record.Bytes(&digest)...)
	}
	return record.DigestOf(all)
}

func (d *decoder) createProgram(p *program) {
	p.Made = d.Origin()
	il, hasIL := d.Raw.Captured(record.Item(d.Func.Index("il")))
	switch binary := d.find(record.Input); {
	case d.Raw.HasCuts:
		p.built = &Program{problem: "is larger than a trace keeps"}
	case d.ID == api.CreateProgramWithSource:
		var source strings.Builder
		for _, part := range d.Arg("strings").Items() {
			source.WriteString(strings.TrimRight(part.Text(), "\x00")) // many programs count the final NUL
		}
		p.units = []unit{{source: source.String()}}
	case hasIL && len(il) > 0:
		p.units = []unit{{il: slices.Clone(il)}}
	case d.ID != api.CreateProgramWithBinary || binary == nil || binary.Size == 0:
		p.built = &Program{problem: "comes from " + d.Origin().String()}
	case d.fetched[identify(&binary.Blob)] != nil:
		p.built = d.fetched[identify(&binary.Blob)]
	default:
		first, _ := d.Raw.Word(record.Item(d.Func.Index("device_list")))
		p.BinaryFor, p.units = cmp.Or(d.Process.DeviceOf(first), new(model.Device)), []unit{{binary: &binary.Blob}}
		p.built = new(p.Program) // a compiled object is linked with no build
	}
}

func (d *decoder) options() string {
	options, _ := d.Raw.Captured(record.Item(d.Func.Index("options")))
	return string(options)
}

func (d *decoder) build(u unit) unit {
	u.options = d.options()
	if request, asked := d.Raw.Word(record.BuildItem); asked {
		if d.process.headers == nil {
			d.process.headers = map[uint64][]tracefile.Note{}
			for _, n := range d.Process.Notes {
				if n.Kind == record.HeaderNote {
					d.process.headers[n.Number(record.NumberField)] = append(d.process.headers[n.Number(record.NumberField)], n)
				}
			}
		}
		u.headers = map[string]tracefile.Note{}
		for _, n := range d.process.headers[request] {
			u.headers[n.Text(record.NameField)] = n
		}
	}
	if names := d.Arg("header_include_names").Items(); names != nil {
		u.embedded = map[string]string{}
		for i, handle := range d.Words(d.Func.Index("input_headers")) {
			if o := d.Process.Object(handle); o != nil && i < len(names) && len(d.programs.Of(o).units) == 1 {
				u.embedded[path.Clean(names[i].Text())] = d.programs.Of(o).units[0].source
			}
		}
	}
	return u
}

// maxUnits is far more than programs link, and keeps a library that is linked with itself from doubling for ever.
const maxUnits = 1 << 12

func (d *decoder) link() *Program {
	linked := new(Program)
	for _, o := range include.ParseOptions(d.options()) {
		if o.Flag != "-create-library" && o.Flag != "-enable-link-options" {
			linked.linkOptions += " " + o.Text
		}
	}
	for _, handle := range d.Words(d.Func.Index("input_programs")) {
		o := d.Process.Object(handle)
		if o == nil || d.programs.Of(o).built == nil || len(linked.units) > maxUnits {
			return &Program{problem: "is linked from one that is not in the capture"}
		}
		input := d.programs.Of(o).built
		linked.units, linked.problem = append(linked.units, input.units...), cmp.Or(linked.problem, input.problem)
		if input.BinaryFor != nil {
			linked.BinaryFor, linked.Made = input.BinaryFor, input.Made
		}
	}
	return linked
}

// Change says how to build programs differently.
type Change struct {
	// Options, unless nil, take the place of a build's own. Its macros and its version of the language stay, unless they are given anew.
	Options *string
	// Source, unless nil, takes the place of a program's.
	Source *include.File

	optionsOnly *Change
}

// WithoutSource returns the change for a program that Source does not replace, or nil.
func (c *Change) WithoutSource() *Change {
	if c.Options != nil && c.optionsOnly == nil {
		c.optionsOnly = &Change{Options: c.Options}
	}
	return c.optionsOnly
}

// Recipe returns what a device needs to build the program, with a change that may be nil.
func (p *Program) Recipe(store *tracefile.Store, change *Change) (*device.Recipe, error) {
	if r := p.recipes[change]; r != nil {
		return r, nil
	}
	units, result := slices.Clone(p.units), device.Program{LinkOptions: strings.TrimSpace(p.linkOptions)}
	for _, u := range units {
		built, err := u.recipe(store, change, change != nil && change.Source != nil && (len(units) == 1 || replaces(change.Source.Text, u.source)))
		if err != nil {
			return nil, err
		}
		result.Units = append(result.Units, built)
	}
	if p.recipes == nil {
		p.recipes = map[*Change]*device.Recipe{}
	}
	p.recipes[change] = device.NewRecipe(result)
	return p.recipes[change], nil
}

// replaces reports whether a source stands for one of the units of a linked program, since both define one kernel.
func replaces(source, unit string) bool {
	return slices.ContainsFunc(kernelName.FindAllStringSubmatch(unit, -1), func(match []string) bool { return Defines(source, match[1]) })
}

var kernelName = regexp.MustCompile(`kernel\b[^;{]*?\bvoid\s+(\w+)`)

// Defines reports whether a source seems to have a kernel.
func Defines(source, kernel string) bool {
	return regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(kernel, "?")) + `\s*\(`).MatchString(source)
}

func (u unit) recipe(store *tracefile.Store, change *Change, replaced bool) (built device.Unit, err error) {
	if change != nil && change.Options != nil {
		u.options = mergeOptions(u.options, *change.Options)
	}
	built.Options = u.options
	switch {
	case replaced:
		u.source = strings.TrimPrefix(change.Source.Text, "\ufeff")
	case u.binary != nil:
		built.Binary, err = store.Load(u.binary, maxBinaryBytes)
		built.Options = include.WithoutFiles(u.options)
		return built, err
	case u.il != nil:
		built.IL, built.Constants = u.il, u.constants
		return built, nil
	}
	// Only the user's own options and source may lead to files on this machine.
	local := func(include.Directive) (include.File, bool) { return include.File{}, false }
	if change != nil {
		local = change.finder()
	}
	var loadErr error
	built.Source, err = include.Flatten(u.source, u.options, func(d include.Directive) (include.File, bool) {
		if file, found := local(d); found && replaced {
			return file, true
		}
		file, found, err := u.header(store, d)
		if loadErr = cmp.Or(loadErr, err); !found {
			return local(d)
		}
		return file, true
	})
	if u.headers != nil {
		built.Options = include.WithoutFiles(u.options)
	}
	return built, cmp.Or(loadErr, err)
}

func (c *Change) finder() include.Finder {
	directory, _ := os.Getwd() // without it, names are still relative to it
	options := ""
	if c.Options != nil {
		options = *c.Options
	}
	onDisk := include.OnDisk(directory, options)
	return func(d include.Directive) (include.File, bool) {
		if d.From == "" && c.Source != nil {
			d.From = c.Source.Path
		}
		return onDisk(d)
	}
}

func (u unit) header(store *tracefile.Store, d include.Directive) (include.File, bool, error) {
	for _, name := range []string{path.Join(path.Dir(d.From), d.Name), path.Clean(d.Name)} {
		if text, found := u.embedded[name]; found {
			return include.File{Path: name, Text: text}, true, nil
		}
	}
	note, found := u.headers[d.Key()]
	if !found {
		return include.File{}, false, nil
	}
	text, err := store.Load(new(note.HeaderBlob()), include.MaxBytes)
	return include.File{Path: note.Text(record.PathField), Text: string(text)}, true, err
}

// mergeOptions keeps those of a build's options that its source cannot do without.
func mergeOptions(original, given string) string {
	name := func(o include.Option) string {
		if o.Flag == "-D" || o.Flag == "-U" {
			macro, _, _ := strings.Cut(o.Value, "=")
			return macro
		}
		flag, _, _ := strings.Cut(o.Flag, "=")
		return flag
	}
	options := include.ParseOptions(given)
	var merged []string
	for _, o := range include.ParseOptions(original) {
		isGiven := slices.ContainsFunc(options, func(other include.Option) bool { return name(other) == name(o) })
		if o.Flag == "-I" || o.Flag == "-include" || !isGiven && (o.Flag == "-D" || name(o) == "-cl-std") {
			merged = append(merged, o.Text)
		}
	}
	for _, o := range options {
		if o.Flag != "-U" { // not every driver takes it, and it has done its work
			merged = append(merged, o.Text)
		}
	}
	return strings.Join(merged, " ")
}
