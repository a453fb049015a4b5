package ccall

// Library is an open shared library. It is never closed, because drivers leave threads running in their code.
// Opening one file under two names gives equal values.
type Library uintptr
