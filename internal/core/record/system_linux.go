package record

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// These go straight to the kernel, which needs neither Go's runtime nor libc, and leaves errno alone.

func openTrace(path []byte, how opening) (uintptr, syscall.Errno) {
	flags := uintptr(unix.O_RDWR)
	if how != existing {
		flags |= unix.O_CREAT
	}
	if how == createNew {
		flags |= unix.O_EXCL
	}
	return openAside(unsafe.SliceData(path), flags)
}

const diskFull = unix.ENOSPC

// workspace is memory for what the File asks of the system, in place of the stack.
type workspace struct {
	lines  Lines
	text   [2048]byte
	path   [64]byte
	system unix.Utsname
}

func (p *path) addWorkingDirectory() {
	// The result counts the NUL. A directory outside the process's root does not begin with a slash.
	n, _, errno := syscall.RawSyscall6(unix.SYS_GETCWD, uintptr(unsafe.Pointer(&p.bytes)), uintptr(len(p.bytes)/2), 0, 0, 0, 0)
	if errno == 0 && p.bytes[0] == '/' {
		p.length = int(n) - 1
	}
	if p.length > 1 {
		p.add("/")
	}
}

func (p *path) examine() (facts, syscall.Errno) {
	var s unix.Stat_t
	cwd := unix.AT_FDCWD
	_, _, errno := syscall.RawSyscall6(unix.SYS_NEWFSTATAT, uintptr(cwd), uintptr(unsafe.Pointer(&p.bytes)), uintptr(unsafe.Pointer(&s)), unix.AT_SYMLINK_NOFOLLOW, 0, 0)
	return factsOf(&s), errno
}

func (p *path) exists() bool {
	_, errno := p.examine()
	return errno == 0
}

func (p *path) remove() {
	cwd := unix.AT_FDCWD
	_, _, _ = syscall.RawSyscall6(unix.SYS_UNLINKAT, uintptr(cwd), uintptr(unsafe.Pointer(&p.bytes)), 0, 0, 0, 0)
}

func (p *path) makeEmptyFile() bool {
	cwd := unix.AT_FDCWD
	_, _, errno := syscall.RawSyscall6(unix.SYS_MKNODAT, uintptr(cwd), uintptr(unsafe.Pointer(&p.bytes)), unix.S_IFREG|0o600, 0, 0, 0)
	return errno == 0
}

func (p *path) resize(size uint64) {
	size = min(size, softLimit(unix.RLIMIT_FSIZE)) // more would raise SIGXFSZ
	_, _, _ = syscall.RawSyscall6(unix.SYS_TRUNCATE, uintptr(unsafe.Pointer(&p.bytes)), uintptr(size), 0, 0, 0, 0)
}

// mayUseLiveFile keeps another user from receiving the calls by making the live file first, as in /tmp.
// It must be no link, and belong to this user or to the owner of the named file.
func (f *File) mayUseLiveFile(mode Mode) bool {
	live, errno := f.live.examine()
	if errno != 0 {
		return mode == BeginLive
	}
	user, _, _ := syscall.RawSyscall6(unix.SYS_GETEUID, 0, 0, 0, 0, 0, 0)
	named, errno := f.name.examine()
	return live.regular && (live.owner == uint32(user) || errno == 0 && live.owner == named.owner)
}

func call(number, a, b, c uintptr) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(number, a, b, c, 0, 0, 0)
	return errno
}

func closeFile(fd uintptr) { _ = call(unix.SYS_CLOSE, fd, 0, 0) }

func examine(fd uintptr) (facts, syscall.Errno) {
	var s unix.Stat_t
	_, _, errno := syscall.RawSyscall6(unix.SYS_FSTAT, fd, uintptr(unsafe.Pointer(&s)), 0, 0, 0, 0)
	return factsOf(&s), errno
}

func empty(fd uintptr) syscall.Errno {
	_ = call(unix.SYS_FCHMOD, fd, 0o600, 0) // traces hold kernel sources
	return call(unix.SYS_FTRUNCATE, fd, 0, 0)
}

func readAt(fd uintptr, buffer []byte, offset uint64) []byte {
	n, _, errno := syscall.RawSyscall6(unix.SYS_PREAD64, fd, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), uintptr(offset), 0, 0)
	if errno != 0 {
		return nil
	}
	return buffer[:n]
}

// ReadFile returns as much of a file as fits. The path ends with NUL.
func ReadFile(path string, buffer []byte) []byte {
	fd, errno := openAside(unsafe.StringData(path), unix.O_RDONLY)
	if errno != 0 {
		return nil
	}
	buffer = readAt(fd, buffer, 0)
	closeFile(fd)
	return buffer
}

func writeAt(fd uintptr, data []byte, offset uint64) syscall.Errno {
	// Writing past the limit on file size would kill the program with SIGXFSZ.
	if offset+uint64(len(data)) > softLimit(unix.RLIMIT_FSIZE) {
		return unix.EFBIG
	}
	for len(data) > 0 {
		n, _, errno := syscall.RawSyscall6(unix.SYS_PWRITE64, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), uintptr(offset), 0, 0)
		if errno == 0 && n == 0 {
			return unix.EIO
		} else if errno == 0 {
			data, offset = data[n:], offset+uint64(n)
		} else if errno != unix.EINTR {
			return errno
		}
	}
	return 0
}

func mapPages(fd uintptr, offset uint64, size uintptr) (uintptr, syscall.Errno) {
	address, _, errno := syscall.RawSyscall6(unix.SYS_MMAP, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED, fd, uintptr(offset))
	return address, errno
}

func unmapPages(address, size uintptr) { _ = call(unix.SYS_MUNMAP, address, size, 0) }

// prefault takes a mapping's page faults all at once, where the kernel can.
func prefault(address, size uintptr) {
	_ = call(unix.SYS_MADVISE, address, size, unix.MADV_POPULATE_WRITE)
}

const setLockCommand, getLockCommand = unix.F_OFD_SETLK, unix.F_OFD_GETLK

func controlLock(fd, command uintptr, request *unix.Flock_t) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(unix.SYS_FCNTL, fd, command, uintptr(unsafe.Pointer(request)), 0, 0, 0)
	return errno
}

const futexWait, futexWake = 0, 1

var (
	shortNap = unix.Timespec{Nsec: 1e6}
	longNap  = unix.Timespec{Nsec: 50e6}
)

// sleepWhile waits until a word is no longer value, it is woken, or the time is up.
func (f *File) sleepWhile(word unsafe.Pointer, value uintptr, timeout *unix.Timespec) {
	_, _, _ = f.Block(unix.SYS_FUTEX, uintptr(word), futexWait, value, uintptr(unsafe.Pointer(timeout)), 0, 0)
}

func wake(word unsafe.Pointer) { _ = call(unix.SYS_FUTEX, uintptr(word), futexWake, 1) }

func wallClock() int64 {
	var now unix.Timespec
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOCK_GETTIME, unix.CLOCK_REALTIME, uintptr(unsafe.Pointer(&now)), 0, 0, 0, 0)
	return now.Sec*1e9 + now.Nsec
}

// kernelTrustsCounter reports whether the counter is steady and the same on every core.
// The kernel lists it as an available clock source only if it is.
func (w *workspace) kernelTrustsCounter() bool {
	counterSource := "tsc "
	if runtime.GOARCH == "arm64" {
		counterSource = "arch_sys_counter "
	}
	list := ReadFile("/sys/devices/system/clocksource/clocksource0/available_clocksource\x00", w.text[:])
	for i := 0; i+len(counterSource) <= len(list); i++ {
		if string(list[i:i+len(counterSource)]) == counterSource {
			return true
		}
	}
	return false
}

// ProcessID returns the process's ID.
func ProcessID() uint64 {
	pid, _, _ := syscall.RawSyscall6(unix.SYS_GETPID, 0, 0, 0, 0, 0, 0)
	return uint64(pid)
}

func (w *workspace) hostName() []byte {
	_, _, _ = syscall.RawSyscall6(unix.SYS_UNAME, uintptr(unsafe.Pointer(&w.system)), 0, 0, 0, 0, 0)
	return bare.CString(uintptr(unsafe.Pointer(&w.system.Nodename)), uintptr(len(w.system.Nodename)))
}

func (w *workspace) commandLine() []byte { return ReadFile("/proc/self/cmdline\x00", w.text[:]) }

func (w *workspace) readEnvironment(r *ranking) {
	w.lines.Open(unsafe.StringData("/proc/self/environ\x00"))
	for line, more := w.lines.Next(0); more; line, more = w.lines.Next(0) {
		r.consider(line)
	}
	w.lines.Close()
}
