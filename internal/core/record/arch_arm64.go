package record

import "sync/atomic"

// publish stores a value so that other cores see all earlier stores first.
func publish(address *uint64, value uint64) { atomic.StoreUint64(address, value) }
