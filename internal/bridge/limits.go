package bridge

import "time"

// Set by the gateways.
const (
	maxGatewayTools = 128
	maxToolName     = 64
	maxDescription  = 1024 // characters
)

// Chosen by us: what one program may do.
const (
	maxPrograms    = 16
	maxTools       = 32 // or its share of maxGatewayTools, if that is less
	maxLineBytes   = 1 << 20
	maxSchemaBytes = 16 << 10
	maxSchemaDepth = 32 // reading a schema costs its size again for each level
	maxPending     = 16
	maxQuoted      = 80 // bytes of a program's text that a message repeats

	// Lines that answer no call. A long one counts once for each lineUnit bytes.
	linesPerSecond, lineBurst, lineUnit = 100, 500, 4 << 10
	// Standard error is read no faster than this, so a flood holds up only its writer.
	logsPerSecond, logBurst, maxLogBytes = 100, 500, 1 << 10
)

// Chosen by us: times.
const (
	callTimeout = 25 * time.Second // below the gateway's 30 s, so that the caller hears why
	exitGrace   = time.Second      // between SIGTERM and SIGKILL

	firstRestart, lastRestart = 250 * time.Millisecond, 30 * time.Second
	steadyRun                 = 30 * time.Second // a run this long resets the back-off

	settleTime   = 300 * time.Millisecond // registrations this close together are announced as one
	startTimeout = 5 * time.Second        // how long the first connection waits for a silent program
	// Ten connections in a minute can lock an address out of a gateway.
	minConnection = 10 * time.Second
)
