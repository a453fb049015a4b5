// Package child runs drivers in processes of their own, where a crash or a hang is something to report.
// A child is this program, started with a hidden command. It reports on a pipe, since drivers print to the standard files.
package child

import (
	"fmt"
	"os"
)

// Ending says how a process ended, as in "crashed with SIGSEGV". The output is the end of what it printed.
func Ending(state *os.ProcessState, output string) string {
	if cause := crashCause(state, output); cause != "" {
		return "crashed with " + cause
	}
	return fmt.Sprintf("ended the process with status %d", state.ExitCode())
}
