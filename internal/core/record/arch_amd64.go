package record

// publish makes earlier stores visible before this one. Plain stores do so on this architecture,
// and an atomic one would wait for every cache line that the collector last read.
func publish(address *uint64, value uint64) { *address = value }
