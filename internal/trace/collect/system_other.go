//go:build !linux

package collect

// isRemote is always false here. Only cleat trace uses scratch directories, and it runs only on Linux.
func isRemote(string) bool { return false }

// ThreadExists is always true here, where only a Go program collects, and only for itself.
func ThreadExists(uint32) bool { return true }
