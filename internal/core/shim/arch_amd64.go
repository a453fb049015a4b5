//go:build linux

package shim

// registerArgs is how many arguments C passes in registers.
const registerArgs = 6
