//go:build !linux

package tracefile

// isRemote has nothing to decide here, since only cleat trace records in one place and delivers to another.
func isRemote(string) bool { return false }
