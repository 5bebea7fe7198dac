//go:build !linux

package node

import (
	"net"
	"time"
)

// socketState knows nothing here, so a cut link is noticed as a silent gateway is.
func socketState(net.Conn) (unacked time.Duration, uploading bool) { return 0, false }
