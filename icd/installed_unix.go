//go:build unix

package icd

const vendorDirectory = "/etc/OpenCL/vendors"

func installedLayers() []*Driver { return readDirectory("/etc/OpenCL/layers", ".lay") }

func isSystemLoader(string) bool { return false }
