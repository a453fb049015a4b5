//go:build linux

package shim

// registerArgs is how many arguments C passes in registers.
const registerArgs = 6

const muslPathFile = "/etc/ld-musl-x86_64.path\x00"
