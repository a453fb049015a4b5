//go:build linux

package launch

import (
	"io"
	"os"
	"path/filepath"

	"github.com/cleat-cl/cleat/internal/base/oclgrind"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// catchSimulatorLog has Oclgrind write to a file, if the user has chosen that platform and no file.
func (s *Session) catchSimulatorLog(choice *Choice) {
	const variable = "OCLGRIND_LOG"
	if choice != nil && choice.Platform == oclgrind.Platform && os.Getenv(variable) == "" {
		s.simulatorLog = filepath.Join(s.directory, "oclgrind.log")
		s.variables = append(s.variables, variable+"="+s.simulatorLog)
	}
}

// noteKernelErrors puts Oclgrind's errors into the trace. It also prints them, as Oclgrind would have.
func (s *Session) noteKernelErrors() {
	const mostBytes, mostErrors = 16 << 20, 200
	file, err := os.Open(s.simulatorLog)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }() // it was only read
	log, _ := io.ReadAll(io.LimitReader(file, mostBytes))
	_, _ = os.Stderr.Write(log)
	all := oclgrind.Errors(string(log))
	for _, e := range all[:min(len(all), mostErrors)] {
		var n record.Note
		n.Number(record.NumberField, uint64(e.Repeats))
		n.Text(record.NameField, []byte(e.Kernel))
		n.Text(record.ReasonField, []byte(e.String()))
		s.Collector.File().Write(record.KernelErrorNote, &n)
	}
}
