package staging

// The assembly sets these, and takes their arguments in registers. So they need no wrapper, which would look for a goroutine.
var (
	// stream copies whole cache lines to an aligned address, with stores that pass the cache by.
	stream func(to, from, length uintptr)
	pause  func()
)

// copyAround copies around the cache. An ordinary store first reads its line, which halves what the memory can take.
func copyAround(to, from, length uintptr) {
	const line = 64
	if head := -to % line; length >= 8*line {
		copyBytes(to, from, head)
		lines := (length - head) &^ (line - 1)
		stream(to+head, from+head, lines)
		to, from, length = to+head+lines, from+head+lines, length-head-lines
	}
	copyBytes(to, from, length)
}
