package inventory

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of any daemon that a driver starts, so that killOrphans can find it.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func killOrphans() {
	for start := time.Now(); time.Since(start) < killWait; time.Sleep(time.Millisecond) {
		orphans := orphans()
		if len(orphans) == 0 {
			break
		}
		for _, pid := range orphans {
			_ = unix.Kill(pid, unix.SIGKILL)
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
}

// orphans lists this process's children outside its own process group.
// Those inside it were inherited from a shell that started cleat with exec, and are not ours to kill.
func orphans() (pids []int) {
	if _, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); errors.Is(err, unix.ECHILD) {
		return nil
	}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		content, _ := os.ReadFile(path) // the process may have ended
		stat := string(content)
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]) // state, parent, group
		if len(fields) > 2 && fields[1] == strconv.Itoa(os.Getpid()) && fields[2] != strconv.Itoa(unix.Getpgrp()) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}
