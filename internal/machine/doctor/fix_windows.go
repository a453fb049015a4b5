package doctor

import (
	"strings"

	"github.com/cleat-cl/cleat/internal/base/lineup"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// The fixes are for PowerShell, and those in the registry need an administrator.

// quote makes a PowerShell string. It also doubles curly apostrophes, which PowerShell treats as quotes.
func quote(s string) string {
	return "'" + strings.NewReplacer("'", "''", "\u2018", "\u2018\u2018", "\u2019", "\u2019\u2019", "\u201a", "\u201a\u201a", "\u201b", "\u201b\u201b").Replace(text.Safe(s)) + "'"
}

func (d driver) disableCommand() string {
	switch registered := strings.HasPrefix(d.Source, `HKLM\`); {
	case d.Source == lineup.SystemLoader:
		return "# update the drivers that it loads"
	case registered && strings.Contains(d.Source, "Khronos"):
		return "reg delete " + quote(d.Source) + " /v " + quote(d.Library) + " /f"
	case registered:
		return "# reinstall the display adapter's driver"
	}
	return d.removeCommand("Move-Item -LiteralPath %s -Destination %s", "Remove-Item Env:")
}
