//go:build !linux

package device

import (
	"cmp"
	"context"
	"time"
)

// Find resolves a selector as package cl does. Without one, it takes a device of the platform that has some text in its name.
func Find(_ context.Context, platform, selector string) (Target, error) {
	target := Target{Selector: cmp.Or(selector, platform, "all")}
	d, err := Open(target, time.Minute)
	if err == nil {
		d.Close()
	}
	return target, err
}
