//go:build !linux

package bare

import "time"

// Sleep sleeps for less than a second.
func Sleep(nanos int64) { time.Sleep(time.Duration(nanos)) }

// copyByKernel has a system call only on Linux.
func copyByKernel([]byte, uintptr) bool { return false }
