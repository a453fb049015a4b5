package tracer

import "github.com/cleat-cl/cleat/internal/api"

// Lacks reports whether the platform is known to lack an entry point of the dispatch table, given by its C name.
func (p *Platform) Lacks(function string) bool {
	id, known := api.Find(function)
	return known && int(id/8) < len(p.missing) && p.missing[id/8]&(1<<(id%8)) != 0
}
