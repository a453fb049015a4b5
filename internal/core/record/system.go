package record

// These types are the same on every system. The files named system_*.go have the functions that use them.

// facts describe an open file.
type facts struct {
	device, inode, size uint64
	owner               uint32 //nolint:unused,nolintlint // Windows has none
	regular, removed    bool
}

// opening says whether openTrace may or must make the file.
type opening uint8

const (
	existing opening = iota
	create
	createNew
)

// lock names one byte of the file. A lock belongs to an opening of the file, and so ends with the process.
type lock int64

const (
	setupLock     lock = iota // exclusive, while the file is begun, joined or replaced
	writerLock                // shared, by all who record or collect
	collectorLock             // exclusive
)
