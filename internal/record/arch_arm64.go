package record

import "sync/atomic"

// counterSource is the kernel's name for the counter.
const counterSource = "arch_sys_counter"

// publish makes earlier stores visible before this one.
func publish(address *uint64, value uint64) { atomic.StoreUint64(address, value) }
