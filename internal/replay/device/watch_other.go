//go:build !linux

package device

// Only Linux tells which pages a kernel has touched.

func watchable(uint64) []byte    { return nil }
func unmapWatchable([]byte)      {}
func dropPages([]byte) bool      { return false }
func presentPages([]byte) []bool { return nil }
