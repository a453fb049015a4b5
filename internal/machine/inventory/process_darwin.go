package inventory

import "github.com/cleat-cl/cleat/internal/ccall"

// macOS gives no way to reach a process that has left the probe's process group.
func adoptOrphans() {}
func killOrphans()  {}

func exitLikeC([]ccall.Library) { ccall.Call(ccall.Global.Symbol("exit"), 0) }
