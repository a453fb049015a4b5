package environ

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// mediumIntegrity is SECURITY_MANDATORY_MEDIUM_RID, the level of a user's ordinary programs.
const mediumIntegrity = 0x2000

// Privileged reports whether the program runs above medium integrity, which is also the Khronos loader's test.
// That covers a program that is run as administrator, a service, and an administrator's
// programs where User Account Control is off.
func Privileged() bool {
	if onWine() { // which reports high integrity for every program
		return elevated()
	}
	level, err := integrityLevel()
	return err != nil || level > mediumIntegrity
}

func integrityLevel() (uint32, error) {
	// The label points into its own buffer, so that must not move, as a stack may.
	answer := new(struct {
		label windows.Tokenmandatorylabel
		_     [68]byte // SECURITY_MAX_SID_SIZE
	})
	var pinner runtime.Pinner
	pinner.Pin(answer)
	defer pinner.Unpin()
	var size uint32
	token := windows.GetCurrentProcessToken()
	if err := windows.GetTokenInformation(token, windows.TokenIntegrityLevel, (*byte)(unsafe.Pointer(answer)), uint32(unsafe.Sizeof(*answer)), &size); err != nil {
		return 0, err
	}
	sid := answer.label.Label.Sid
	return sid.SubAuthority(uint32(sid.SubAuthorityCount()) - 1), nil
}

func onWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

func elevated() bool {
	const elevationTypeFull = 2
	var elevation, size uint32
	err := windows.GetTokenInformation(windows.GetCurrentProcessToken(), windows.TokenElevationType, (*byte)(unsafe.Pointer(&elevation)), 4, &size)
	return err != nil || elevation == elevationTypeFull
}
