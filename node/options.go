package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/robotnode/robotnode/identity"
	"github.com/robotnode/robotnode/node/internal/tools"
)

// Options configure a [Node]. Only a credential is required.
type Options struct {
	// URL is the gateway's address: ws://, wss://, http://, https:// or a bare
	// host and port. The default is the setup code's, or ws://localhost:18789.
	URL string
	// Token and Password are the gateway's shared secret; SetupCode pairs in one
	// step. None is sent while a stored device token works.
	Token, Password, SetupCode string
	// Fingerprint pins the certificate of a wss:// gateway, by its SHA-256 in hex.
	Fingerprint string

	// Name is what the gateway calls the node. The default is the host's name.
	Name string
	// Version is the program's version, shown by the gateway.
	Version string
	// Capabilities are labels for what the node can do, such as "lights".
	Capabilities []string
	// Identity is the device's key. The default is one for each Name, kept under
	// openclaw-node in the user's configuration folder.
	Identity *identity.Identity

	// PluginID groups the node's tools in the gateway's tool policy. The default
	// is "robotnode".
	PluginID string
	// ToolPrefix tells apart the tools of two like nodes; see [Command.ToolName].
	ToolPrefix string

	// LinkTimeout is how soon a link cut during a command is noticed: 0.5 s to
	// 1 min, and 3 s by default.
	LinkTimeout time.Duration
	// NoReconnect makes Run return when the first connection fails or ends.
	NoReconnect bool
	// MaxReconnects makes Run return once so many reconnections in a row have
	// failed; 0 is no limit. Waiting for approval is not a failure.
	MaxReconnects int

	// OnEvent is called for each [Event], in order, on Run's goroutine, so it
	// should return quickly. Commands are served meanwhile.
	OnEvent func(Event)
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
	// Dial replaces the TCP dialer. A cut in a connection that is not a TCP socket
	// is noticed as a frozen gateway is, which may take longer than LinkTimeout.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
}

// OptionsFromEnv reads OPENCLAW_GATEWAY_URL, OPENCLAW_GATEWAY_TOKEN,
// OPENCLAW_GATEWAY_PASSWORD, OPENCLAW_SETUP_CODE, OPENCLAW_GATEWAY_FINGERPRINT,
// NODE_NAME, NODE_LINK_TIMEOUT and NODE_TOOL_PREFIX. A variable that is unset or
// empty leaves its option empty.
func OptionsFromEnv() (Options, error) {
	var env struct {
		URL         string `envconfig:"OPENCLAW_GATEWAY_URL"`
		Token       string `envconfig:"OPENCLAW_GATEWAY_TOKEN"`
		Password    string `envconfig:"OPENCLAW_GATEWAY_PASSWORD"`
		SetupCode   string `envconfig:"OPENCLAW_SETUP_CODE"`
		Fingerprint string `envconfig:"OPENCLAW_GATEWAY_FINGERPRINT"`
		Name        string `envconfig:"NODE_NAME"`
		LinkTimeout string `envconfig:"NODE_LINK_TIMEOUT"`
		ToolPrefix  string `envconfig:"NODE_TOOL_PREFIX"`
	}
	if err := envconfig.Process("", &env); err != nil {
		return Options{}, err
	}
	timeout, err := time.ParseDuration(cmp.Or(env.LinkTimeout, "0"))
	if err != nil {
		return Options{}, fmt.Errorf("NODE_LINK_TIMEOUT: %q is not a duration such as 3s or 500ms", env.LinkTimeout)
	}
	return Options{
		URL: env.URL, Token: env.Token, Password: env.Password, SetupCode: env.SetupCode,
		Fingerprint: env.Fingerprint, Name: env.Name, LinkTimeout: timeout, ToolPrefix: env.ToolPrefix,
	}, nil
}

// String names the node, so that printing Options shows no secret.
func (o Options) String() string { return fmt.Sprintf("options of node %q", o.Name) }

func (o Options) withDefaults() (Options, error) {
	host, _ := os.Hostname()
	o.Name = cmp.Or(strings.TrimSpace(o.Name), host, "node")
	o.Version = cmp.Or(o.Version, "0.0.0")
	// A token that was pasted or read from a file often ends in a newline.
	o.Token = strings.TrimSpace(o.Token)
	o.PluginID = cmp.Or(o.PluginID, tools.DefaultPluginID)
	o.LinkTimeout = cmp.Or(o.LinkTimeout, defaultLinkTimeout)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	// Never nil: the gateway refuses null for a list.
	o.Capabilities = append([]string{}, o.Capabilities...)
	switch {
	case o.LinkTimeout < minLinkTimeout || o.LinkTimeout > maxLinkTimeout:
		return o, fmt.Errorf("NODE_LINK_TIMEOUT: %v is not between %v and %v", o.LinkTimeout, minLinkTimeout, maxLinkTimeout)
	case o.ToolPrefix != "" && !tools.ValidName(o.ToolPrefix):
		return o, fmt.Errorf("NODE_TOOL_PREFIX: %q must be a letter followed by up to 63 letters, digits, _ or -", o.ToolPrefix)
	case o.MaxReconnects < 0:
		return o, errors.New("MaxReconnects is negative: use 0 for no limit, or NoReconnect")
	case slices.Contains(o.Capabilities, ""):
		return o, errors.New("one of the Capabilities is empty")
	}
	return o, nil
}

func defaultIdentity(name string) (*identity.Identity, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, fmt.Errorf("no folder for the device key (set Options.Identity): %w", err)
	}
	return identity.Open(filepath.Join(dir, "openclaw-node", url.PathEscape(name)+".json"))
}
