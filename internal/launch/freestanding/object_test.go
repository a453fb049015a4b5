//go:build linux

package freestanding

import (
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// Go 1.27 renamed the pool of func values. Taken for an empty variable, such a pool hides all that it leads to.
func TestUnknownPoolIsAnError(t *testing.T) {
	Program(t, "go")
	defer func(known []string) { funcValuePools = known }(funcValuePools)
	funcValuePools = nil
	for _, arch := range []string{"amd64", "arm64"} {
		_, err := Link(arch, "github.com/cleat-cl/cleat/internal/launch/freestanding/testdata/bad.Indirectly")
		Fails(t, err, nil, "refers into go:funcdesc", unknownRelease)
	}
}
