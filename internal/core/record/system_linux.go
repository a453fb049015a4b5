package record

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These go straight to the kernel, which needs neither Go's runtime nor libc, and leaves errno alone.

func openFile(path *byte, flags uintptr) (uintptr, syscall.Errno) {
	cwd := unix.AT_FDCWD
	fd, _, errno := syscall.RawSyscall6(unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(path)), flags|unix.O_NOCTTY, 0o600, 0, 0)
	return fd, errno
}

func openTrace(path []byte) (uintptr, syscall.Errno) {
	return openFile(&path[0], unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC)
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
	fd, errno := openFile(unsafe.StringData(path), unix.O_RDONLY|unix.O_CLOEXEC)
	if errno != 0 {
		return nil
	}
	buffer = readAt(fd, buffer, 0)
	closeFile(fd)
	return buffer
}

func writeAt(fd uintptr, data []byte, offset uint64) syscall.Errno {
	// Writing past the limit on file size would kill the program with SIGXFSZ.
	var limit unix.Rlimit
	_, _, errno := syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_FSIZE, 0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	if errno == 0 && offset+uint64(len(data)) > limit.Cur {
		return unix.EFBIG
	}
	for len(data) > 0 {
		n, _, errno := syscall.RawSyscall6(unix.SYS_PWRITE64, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), uintptr(offset), 0, 0)
		if errno == 0 {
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
// The kernel takes it off this list when it is not.
func kernelTrustsCounter() bool {
	counterSource := "tsc "
	if runtime.GOARCH == "arm64" {
		counterSource = "arch_sys_counter "
	}
	var buffer [256]byte
	list := ReadFile("/sys/devices/system/clocksource/clocksource0/available_clocksource\x00", buffer[:])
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

func hostName(room *[maxHostName]byte) []byte {
	var u unix.Utsname
	_, _, _ = syscall.RawSyscall6(unix.SYS_UNAME, uintptr(unsafe.Pointer(&u)), 0, 0, 0, 0, 0)
	n := 0
	for n < len(u.Nodename) && u.Nodename[n] != 0 {
		n++
	}
	return room[:copy(room[:], u.Nodename[:n])]
}

func commandLine(room []byte) []byte { return ReadFile("/proc/self/cmdline\x00", room) }

func (r *ranking) readEnvironment() {
	var lines Lines
	lines.Open(unsafe.StringData("/proc/self/environ\x00"))
	for line, more := lines.Next(0); more; line, more = lines.Next(0) {
		r.consider(line)
	}
	lines.Close()
}
