//go:build !linux

package ccall

// Signals holds nothing here. Windows has no signals, and Apple's framework compiles in another process.
type Signals struct{}

// SaveSignals does nothing on this system.
func SaveSignals() Signals { return Signals{} }

// Repair does nothing on this system.
func (Signals) Repair() {}
