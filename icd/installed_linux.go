package icd

const installAdvice = "install your GPU's driver, or PoCL for the CPU (Debian: pocl-opencl-icd)"

func (s *Set) addInstalled() { s.addDirectory(vendorDirectory) }
