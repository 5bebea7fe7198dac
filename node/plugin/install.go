package plugin

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/robotnode/robotnode/node/internal/tools"
)

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// InstallSteps returns what the owner must do to install the plugin in dir, in the
// form of node.PairingSteps. The id is the [Options.ID] that it was written with.
func InstallSteps(dir, id string) string {
	// The gateway takes a bare name for a package to download.
	if dir = filepath.Clean(dir); !filepath.IsAbs(dir) {
		dir = "./" + dir
	}
	if !plainPath.MatchString(dir) {
		dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Copy %s to the gateway's machine, and there follow the part for its version\n(`openclaw --version`). "+
		"If the gateway runs in a terminal, stop it and start it\nagain in place of the last command.\n", dir)
	for _, g := range []struct{ title, flags, note string }{
		{"2026.8 and later", " --force --accept-capabilities", ""},
		{"2026.4 to 2026.7", " --force", ""},
		{"2026.3 and earlier", "", "To replace an earlier copy, first run `openclaw plugins uninstall " + cmp.Or(id, tools.DefaultPluginID) + "`.\n\n"},
	} {
		fmt.Fprintf(&b, "\n== OpenClaw %s ==\n\n%sopenclaw plugins install %s%s\nopenclaw gateway restart\n", g.title, g.note, dir, g.flags)
	}
	return b.String()
}
