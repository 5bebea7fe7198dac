package node

import "time"

// Set by the gateways.
const (
	minProtocol, maxProtocol = 3, 4

	defaultPort       = "18789"
	defaultInvokeWait = 30 * time.Second // how long a gateway waits when it does not say
	defaultMaxPayload = 25 << 20
	maxTools          = 128
	maxDescription    = 1024 // characters
	defaultLockout    = 5 * time.Minute
)

// Chosen by us: connecting.
const (
	dialTimeout      = 5 * time.Second
	handshakeTimeout = 10 * time.Second // for TLS and the upgrade, and again for the login
	requestTimeout   = 10 * time.Second
	shutdownGrace    = 2 * time.Second
	closeTimeout     = 250 * time.Millisecond

	firstRetry = 250 * time.Millisecond
	lastRetry  = 4 * time.Second
	steadyLink = 10 * time.Second // a link that lasted this long resets the back-off

	// About ten bad logins in a minute lock an address out, and so do ten
	// connections before the commands are first approved. These stay below that.
	refusedRetry    = 30 * time.Second
	unapprovedRetry = 7 * time.Second
	maxLockout      = 15 * time.Minute

	// An owner who is about to approve is answered quickly; after that, gently.
	eagerPoll, eagerPolls = 2 * time.Second, 30
	gentlePoll            = 8 * time.Second
	emptyListRetry        = 30 * time.Second
)

// Chosen by us: watching the link.
const (
	defaultLinkTimeout = 3 * time.Second
	minLinkTimeout     = 500 * time.Millisecond
	maxLinkTimeout     = time.Minute

	maxBusyPing = 250 * time.Millisecond
	busySilence = 5250 * time.Millisecond // above a gateway's 4 s stall, below 6 s
	idlePing    = 2 * time.Second
	idleSilence = 8 * time.Second
)

// Chosen by us: sizes.
const (
	maxFrameBytes  = 4 << 20
	maxParamsBytes = 1 << 20
	maxParamsDepth = 32
	maxParamsItems = 4096 // in one list or map
	maxCommandName = 128
	maxID          = 128  // of a call or a pairing request
	maxCalls       = 64   // running at once, for each command
	maxRefusals    = 4096 // waiting to be sent
	maxRemembered  = 64   // warnings that are not to be repeated
	maxQuoted      = 60   // characters of a caller's text that an error repeats
)
