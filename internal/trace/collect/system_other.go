//go:build !linux

package collect

// isRemote has nothing to decide here, since only cleat trace records in one place and delivers to another.
func isRemote(string) bool { return false }

// ThreadExists is always true here, where only a Go program collects, and only for itself.
func ThreadExists(uint32) bool { return true }
