package doctor

import (
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
)

var quote = text.ShellWord

func (d driver) disableCommand() string {
	if strings.HasPrefix(d.Library, "/System/") {
		return "# update macOS, of which this driver is a part"
	}
	return d.removeCommand("mv -n %s %s", "unset ")
}
