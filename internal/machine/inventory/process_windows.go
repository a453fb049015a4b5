package inventory

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/cleat-cl/cleat/internal/ccall"
)

// exitLikeC only exits, because Windows itself runs each DLL's cleanup.
func exitLikeC([]ccall.Library) { os.Exit(0) }

// adoptOrphans puts this process into a job object, so that every descendant is killed when it exits.
func adoptOrphans() {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	job, _ := windows.CreateJobObject(nil, nil)
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

func killOrphans() {}
