//go:build !amd64

package staging

func copyAround(to, from, length uintptr) { copyBytes(to, from, length) }

func pause() {}
