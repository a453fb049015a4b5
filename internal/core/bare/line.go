package bare

// Line builds a message. Text that does not fit is left out, and control characters become question marks.
type Line struct {
	length int
	bytes  [1024]byte
}

// Add appends text.
//
//go:noinline
func (l *Line) Add(parts ...string) *Line {
	for _, part := range parts {
		for i := 0; i < len(part) && l.length < len(l.bytes)-1; i++ {
			if l.bytes[l.length] = part[i]; part[i] < ' ' || part[i] == 0x7f {
				l.bytes[l.length] = '?'
			}
			l.length++
		}
	}
	return l
}

// Quote appends a name in quotation marks.
func (l *Line) Quote(name []byte) *Line { return l.Add(`"`, String(name), `"`) }

// Number appends a decimal number.
func (l *Line) Number(n uintptr) *Line {
	var digits [20]byte
	return l.Add(String(Digits(&digits, uint64(n), 10)))
}

// Address appends a hexadecimal number.
func (l *Line) Address(n uintptr) *Line {
	var digits [20]byte
	return l.Add("0x", String(Digits(&digits, uint64(n), 16)))
}

// Ended returns the text and a line feed.
func (l *Line) Ended() []byte {
	l.bytes[l.length] = '\n'
	return l.bytes[:l.length+1]
}

// String returns the text. It is not freestanding.
func (l *Line) String() string { return string(l.bytes[:l.length]) }

// Digits writes a number at the end of digits.
func Digits(digits *[20]byte, n, base uint64) []byte {
	for i := len(digits) - 1; ; i-- {
		digits[i] = "0123456789abcdef"[n%base]
		if n /= base; n == 0 {
			return digits[i:]
		}
	}
}
