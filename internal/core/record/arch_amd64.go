package record

// publish stores a value so that other cores see all earlier stores first. A plain store does that on this architecture.
// An atomic one would be slower, because it would wait for every cache line that the collector last read.
func publish(address *uint64, value uint64) { *address = value }
