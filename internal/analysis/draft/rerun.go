package draft

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// longestCommand is how long a program's command line may be in a fix. A longer one becomes "PROGRAM".
const longestCommand = 120

// Rerun returns a command line that runs a process's program again, under a subcommand of cleat with its flags.
func Rerun(p *model.Process, subcommand ...string) string {
	command := p.Command
	if run := p.Run(); run != nil {
		command = run.Command
	}
	program := shellWords(command)
	if len(program) > longestCommand {
		program = "PROGRAM"
	}
	return shellWords(slices.Concat([]string{"cleat"}, subcommand, []string{"--"})) + " " + program
}

// Retrace says how to trace a process's program again with one more flag. Check Process.Uses first.
func Retrace(p *model.Process, flag string) string {
	if slices.ContainsFunc([]string{"--platform", "--device", "--attach"}, p.Uses) { // without them the run would be another
		return "add " + flag + " to the flags of this run"
	}
	return Rerun(p, "trace", flag)
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.ShellWord(word)
	}
	return strings.Join(quoted, " ")
}
