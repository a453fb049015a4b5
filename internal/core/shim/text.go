//go:build linux

package shim

// cut is bytes.Cut for one byte. Package bytes needs Go's runtime.
func cut(text []byte, separator byte) (before, after []byte) {
	for i, c := range text {
		if c == separator {
			return text[:i], text[i+1:]
		}
	}
	return text, nil
}

// splitPath splits a path after its last slash.
func splitPath(path []byte) (directory, name []byte) {
	start := len(path)
	for start > 0 && path[start-1] != '/' {
		start--
	}
	return path[:start], path[start:]
}
