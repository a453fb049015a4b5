//go:build !linux

package ccall

// Signals holds nothing here. Windows has no signals, and Apple's framework compiles in another process.
type Signals struct{}

// SaveSignals precedes a call in which a driver may install handlers.
func SaveSignals() Signals { return Signals{} }

// Repair follows that call.
func (Signals) Repair() {}
