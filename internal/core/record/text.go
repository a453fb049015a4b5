package record

// Word splits off the text before the next blanks.
func Word(line []byte) (word, rest []byte) {
	n := 0
	for n < len(line) && line[n] != ' ' {
		n++
	}
	for word, rest = line[:n], line[n:]; len(rest) > 0 && rest[0] == ' '; {
		rest = rest[1:]
	}
	return word, rest
}

// Number reads digits in lower case, and returns what follows the byte that ends them.
func Number(text []byte, base uint64) (n uint64, rest []byte) {
	for i, c := range text {
		switch {
		case c >= '0' && c <= '9':
			n = n*base + uint64(c-'0')
		case c >= 'a' && c <= 'f':
			n = n*base + uint64(c-'a'+10)
		default:
			return n, text[i+1:]
		}
	}
	return n, nil
}
