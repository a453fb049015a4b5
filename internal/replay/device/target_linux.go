package device

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// Find resolves a selector as --device does, on the platform that has some text in its name.
func Find(ctx context.Context, platform, selector string) (Target, error) {
	// The name may come from a stranger's trace, and as a path it would name a library to load.
	platform, _, _ = strings.Cut(strings.ReplaceAll(strings.TrimLeft(platform, "/"), "\x00", ""), "/")
	choice, err := inventory.Choose(ctx, inventory.Options{Timeout: time.Minute, Progress: func(string, bool) {}}, platform, cmp.Or(strings.TrimSpace(selector), "0"))
	if err != nil {
		return Target{}, err
	}
	return Target{Library: choice.Library, Platform: choice.Index, Index: choice.Device}, nil
}
