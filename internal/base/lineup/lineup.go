// Package lineup holds the rules for ordering platforms and for selecting devices.
// cleat info and programs share them, so that both number and name a device alike.
package lineup

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/base/environ"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Sort orders platforms by their keys. Under OCL_ICD_PLATFORM_SORT=none it does nothing.
func Sort[P any](platforms []P, key func(P) dispatch.Key) {
	if environ.Get("OCL_ICD_PLATFORM_SORT") != "none" {
		slices.SortStableFunc(platforms, func(a, b P) int { return key(a).Compare(key(b)) })
	}
}

// SystemLoader is the Source of Windows' own OpenCL.dll. cleat opens it last, for any platform that no registered driver offers.
const SystemLoader = "Windows"
