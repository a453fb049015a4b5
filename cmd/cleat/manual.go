package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/base/version"
)

func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "manual",
		Short: "Print the help of all commands as a man page",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Print(manual(cmd.Root()))
			return err
		},
	}
}

// manual returns the man page. It does not use cobra/doc, which would add a Markdown and a YAML library to the module graph
// of every program that imports cleat.
func manual(root *cobra.Command) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.").Replace
	page := fmt.Sprintf(".TH CLEAT 1 \"\" \"cleat %s\"\n.SH NAME\ncleat \\- %s\n", version.Get(), escape(root.Short)) +
		".SH SYNOPSIS\n.B cleat\n.I COMMAND\n.RI [ ARGUMENT ...]\n.SH COMMANDS\n"
	for _, cmd := range root.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		page += ".SS " + escape(cmd.UseLine()) + "\n"
		help := strings.Join([]string{cmp.Or(cmd.Long, cmd.Short+"."), cmd.Example, cmd.LocalFlags().FlagUsagesWrapped(72)}, "\n\n")
		for paragraph := range strings.SplitSeq(help, "\n\n") {
			if text := escape("\n" + strings.TrimRight(paragraph, "\n")); strings.Contains(text, "\n ") { // a table
				page += ".PP\n.nf" + text + "\n.fi\n"
			} else if paragraph != "" {
				page += ".PP" + text + "\n"
			}
		}
	}
	return page
}
