package node

import (
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// socketState asks the kernel how long sent data has gone unacknowledged, and
// whether a backlog is draining. TCP_USER_TIMEOUT would do the first, but it
// runs up to 0.5 s late and would drop an idle link at every Wi-Fi hiccup.
func socketState(conn net.Conn) (unacked time.Duration, uploading bool) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return 0, false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, false
	}
	_ = raw.Control(func(fd uintptr) {
		info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
		if err != nil {
			return
		}
		// With the interface down, data waits unsent although the window is open.
		if info.Unacked > 0 || (info.Notsent_bytes > 0 && info.Probes > 0) {
			unacked = time.Duration(min(info.Last_ack_recv, info.Last_data_recv)) * time.Millisecond
		}
		uploading = info.Unacked > 0 && info.Notsent_bytes > 0 && unacked < maxBusyPing
	})
	return unacked, uploading
}
