package record

import "sync/atomic"

// publish makes earlier stores visible before this one.
func publish(address *uint64, value uint64) { atomic.StoreUint64(address, value) }
