//go:build !linux

package testenv

import (
	"os"
	"os/exec"
)

func startGroup(cmd *exec.Cmd) error { return cmd.Start() }

func killGroup(leader *os.Process) { _ = leader.Kill() } // it may just have ended
