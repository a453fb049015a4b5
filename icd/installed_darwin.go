package icd

const installAdvice = "unset OCL_ICD_VENDORS and OPENCL_VENDOR_PATH, to get Apple's framework"

// addInstalled adds Apple's framework, unless the user has named drivers: it cannot share a process with them.
func (s *Set) addInstalled() {
	if s.Drivers == nil {
		s.addLibrary(framework, "macOS")
	}
}
