//go:build linux && (amd64 || arm64)

package inherit

import "testing"

// The tests of package launch compare what a program inherits with and without cleat. This test is small,
// so tests/install can repeat it with each Go release and each way of linking.
func TestStateIsCapturedBeforeTheRuntimeStarts(t *testing.T) {
	if !initial.early {
		t.Fatal("Go's runtime did not call the hook in hook_linux.s, so programs would lose ignored signals and closed descriptors")
	}
	if initial.openFiles.Max == 0 {
		t.Errorf("the hook captured no limit on open files: %+v", initial)
	}
}
