//go:build linux

package probe

// registerArgs is how many arguments C passes in registers.
const registerArgs = 8
