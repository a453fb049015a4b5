//go:build linux

package shim

// registerArgs is how many arguments C passes in registers.
const registerArgs = 8

const muslPathFile = "/etc/ld-musl-aarch64.path\x00"
