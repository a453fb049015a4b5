package cl

import (
	"cmp"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Sampler says how a kernel reads an image.
type Sampler struct{ object }

// SamplerOption changes how a sampler is made.
type SamplerOption struct {
	normalized loader.Bool
	addressing loader.AddressingMode
	filter     loader.FilterMode
}

// Normalized makes coordinates run from 0 to 1.
func Normalized() SamplerOption { return SamplerOption{normalized: loader.CL_TRUE} }

// Linear interpolates between pixels.
func Linear() SamplerOption { return SamplerOption{filter: loader.CL_FILTER_LINEAR} }

// Addressing sets what a kernel reads beyond the image's edge. An example is [loader.CL_ADDRESS_REPEAT].
func Addressing(mode loader.AddressingMode) SamplerOption { return SamplerOption{addressing: mode} }

// NewSampler makes a sampler. Without options its coordinates count pixels, it takes the nearest pixel, and it clamps to the edge.
func (c *Context) NewSampler(options ...SamplerOption) (*Sampler, error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	if !c.devices[0].HasImages() {
		return nil, unsupported(c.devices[0], "has no images")
	}
	s := SamplerOption{addressing: loader.CL_ADDRESS_CLAMP_TO_EDGE, filter: loader.CL_FILTER_NEAREST}
	for _, o := range options {
		s = SamplerOption{cmp.Or(o.normalized, s.normalized), cmp.Or(o.addressing, s.addressing), cmp.Or(o.filter, s.filter)}
	}
	handle, err := loader.CreateSampler(c.Handle(), s.normalized, s.addressing, s.filter)
	if err != nil {
		return nil, c.explain(err)
	}
	return own(c, new(Sampler), api.Sampler, uintptr(handle))
}

// Handle returns the cl_sampler.
func (s *Sampler) Handle() loader.Sampler { return loader.Sampler(s.handle) }

// Close releases the sampler, once the commands that use it are complete.
func (s *Sampler) Close() error { return base(s).close() }
