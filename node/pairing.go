package node

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/robotnode/robotnode/node/internal/tools"
)

// generation is a range of gateway versions that are set up alike.
type generation struct {
	title     string
	since     int // year*100 + month
	allowKey  string
	approves  bool // the owner approves the commands as well as the device
	nodeTools bool // the node's own tools reach the agent
}

// Newest first. The steps are tested on 2026.9.6, 2026.5.28 and 2026.3.28; where
// one range gives way to the next is an estimate.
var generations = []generation{
	{"OpenClaw 2026.8 and later", 202608, "gateway.nodes.commands.allow", true, true},
	{"OpenClaw 2026.4 to 2026.7", 202604, "gateway.nodes.allowCommands", true, false},
	{"OpenClaw 2026.3 and earlier", 0, "gateway.nodes.allowCommands", false, false},
}

// generationsOf returns the one generation of a version, or all if it is unknown.
func generationsOf(version string) []generation {
	var year, month int
	if _, err := fmt.Sscanf(version, "%d.%d", &year, &month); err == nil {
		for i, g := range generations {
			if year*100+month >= g.since {
				return generations[i : i+1]
			}
		}
	}
	return generations
}

// PairingSteps returns what the owner must do on a gateway with default settings
// for an agent to use the given commands. It is written for
// status.GatewayVersion, or for every version if that is empty. An empty pluginID
// stands for the default of [Options.PluginID].
//
// Each shell command is a line of its own that begins with "openclaw ". An id that
// the node cannot know is written REQUEST_ID, below the command that shows it.
func PairingSteps(status Status, commands []string, pluginID string) string {
	var b strings.Builder
	all := generationsOf(status.GatewayVersion)
	if len(all) == 1 {
		fmt.Fprintf(&b, "On the gateway's machine (OpenClaw %s), in this order:\n", status.GatewayVersion)
	} else {
		b.WriteString("On the gateway's machine, follow the part for its version (`openclaw --version`), in order.\n")
	}
	for _, g := range all {
		if len(all) > 1 {
			fmt.Fprintf(&b, "\n== %s ==\n", g.title)
		}
		for i, step := range g.steps(status, commands, cmp.Or(pluginID, tools.DefaultPluginID)) {
			fmt.Fprintf(&b, "\n%d. %s\n", i+1, step)
		}
	}
	return b.String()
}

func (g generation) steps(status Status, commands []string, pluginID string) []string {
	var steps []string
	add := func(text string, lines ...string) {
		steps = append(steps, strings.ReplaceAll(text, "\n", "\n   ")+"\n\nopenclaw "+strings.Join(lines, "\nopenclaw "))
	}
	setList := func(purpose, key string, values []string) {
		add(purpose+"\nThis replaces the list, so first add to it whatever\n`openclaw config get "+key+"` shows.", setCommand(key, values))
	}
	shown := []string{pluginID}
	if !g.nodeTools {
		shown = append(shown, "nodes")
	}
	setList("Show the tools to the agent, which a tools.profile such as \"coding\" does not.\n"+
		"(If you have set tools.allow, add the names there instead.)", "tools.alsoAllow", shown)
	allow := "Allow the node's commands. An approval covers only those already allowed."
	if !g.nodeTools {
		allow += "\nThe gateway then restarts itself."
	}
	setList(allow, g.allowKey, commands)

	switch {
	case status.GatewayVersion != "" || status.RequestID != "":
		// The gateway has answered, so it is within reach.
	case isLoopback(status.URL):
		steps = append(steps, "This node looks for the gateway on its own machine. If it is on another, set\n"+
			"   OPENCLAW_GATEWAY_URL here; there, run `openclaw config set gateway.bind lan`\n   and `openclaw gateway restart`.")
	default:
		// A gateway's own restart after this change keeps the old address.
		add("Let other machines on your network reach the gateway, which at first listens\nonly to its own. "+
			"If it runs in a terminal, not as a service, stop it and start\nit again in place of the second command.",
			"config set gateway.bind lan", "gateway restart")
	}

	device := "Approve the device"
	if status.DeviceID != "" {
		device += " " + printable(status.DeviceID, 12)
	}
	retry := ""
	if g.approves && !g.nodeTools {
		retry = "\nIf a command fails with \"scope upgrade pending approval (requestId: X)\",\nrun `openclaw devices approve X` and repeat it."
	}
	switch {
	case shellSafe(status.RequestID):
		add(device+". The node then connects by itself."+retry, approveCommand(status.RequestID))
	case status.GatewayVersion == "" || status.State != StateConnected && status.State != StateWaiting:
		add(device+", with the node running. If no request is listed,\nas for a node on the gateway's own machine, go on."+retry,
			"devices list", approveCommand(""))
	}
	if g.approves {
		add("Approve its commands, once it has connected. If it connected before they were\n"+
			"allowed, it asks a second time a few seconds later: approve that too."+retry, "nodes pending", "nodes approve REQUEST_ID")
	}
	add("Check that the node is connected.", "nodes status")
	return steps
}

var plainID = regexp.MustCompile(`^\w[\w-]*$`)

// shellSafe reports whether an id from the gateway may be printed in a shell command.
func shellSafe(id string) bool { return len(id) <= maxID && plainID.MatchString(id) }

func approveCommand(id string) string { return "devices approve " + cmp.Or(id, "REQUEST_ID") }

func setCommand(key string, values []string) string {
	list, _ := json.Marshal(append([]string{}, values...)) // strings always encode
	return fmt.Sprintf("config set %s '%s' --strict-json", key, strings.ReplaceAll(string(list), "'", `\u0027`))
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || u.Hostname() == "localhost" || address == ""
}

// commandAdvice is the short form of the steps that put commands into effect.
func commandAdvice(version string, commands []string) string {
	g := generationsOf(version)[0]
	advice := "on the gateway run `openclaw " + setCommand(g.allowKey, commands) + "` (keep any entries that the list already has)"
	if g.approves {
		advice += ", then `openclaw nodes pending` and `openclaw nodes approve REQUEST_ID`"
	}
	return advice
}
