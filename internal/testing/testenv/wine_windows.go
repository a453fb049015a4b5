//go:build cleat_wine

package testenv

import _ "unsafe" // for go:linkname

// Wine 8 lacks the call with which Go removes a test's directory, and does not say so in a way that Go knows.
//
//go:linkname removeAsOldWindowsDoes internal/syscall/windows.TestDeleteatFallback
var removeAsOldWindowsDoes bool

func init() { removeAsOldWindowsDoes = true }
