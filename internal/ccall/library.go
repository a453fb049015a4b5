package ccall

// Library is an open shared library. It is never closed: drivers leave threads running.
// Two names of one file give equal values.
type Library uintptr
