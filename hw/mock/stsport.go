package mock

import (
	"io/fs"
	"slices"
	"time"

	"github.com/robotnode/robotnode/hw/board"
)

const (
	servoPortName = "mock servo port"
	// Like a tty, the port drops what nobody reads.
	servoPortBacklog = 128
)

// servoPort is the host's end of a [ServoBus]. The world's lock guards it.
type servoPort struct {
	bus     *ServoBus
	err     error // why it no longer works
	timeout time.Duration
	heard   []byte    // the start of a request
	inbox   []arrival // in order of time
}

type arrival struct {
	at         time.Time
	start, end int
	data       [stsMaxPacket]byte
}

// Open opens the bus's serial port, which one user has at a time. With no timeout
// set, a Read gives up after a second, so that a test fails and does not hang.
func (b *ServoBus) Open() (board.Port, error) {
	port, err := b.open()
	if err != nil {
		return nil, err
	}
	return port, nil
}

func (b *ServoBus) open() (*servoPort, error) {
	defer b.lock()()
	b.traffic.Opens++
	if b.unplugged {
		return nil, deviceError(servoPortName, board.ErrMissing)
	}
	if b.port != nil {
		return nil, deviceError(servoPortName, board.ErrBusy)
	}
	b.port = &servoPort{bus: b, timeout: time.Second}
	return b.port, nil
}

// Unplug pulls the USB cable. A port that is open fails from now on, even after
// [ServoBus.Plug]. The servos have their own supply, and go on holding.
func (b *ServoBus) Unplug() {
	defer b.lock()()
	b.unplugged = true
	if b.port != nil {
		b.port.err, b.port = deviceError(servoPortName, board.ErrMissing), nil
	}
}

// Plug puts the USB cable back.
func (b *ServoBus) Plug() {
	defer b.lock()()
	b.unplugged = false
}

func (p *servoPort) deliver(at time.Time, data []byte) {
	if len(p.inbox) == servoPortBacklog {
		return
	}
	i := len(p.inbox)
	for i > 0 && p.inbox[i-1].at.After(at) {
		i--
	}
	p.inbox = slices.Insert(p.inbox, i, arrival{at: at})
	p.inbox[i].end = copy(p.inbox[i].data[:], data)
}

// Write returns at once, as a tty's does. The bytes' time delays the replies.
func (p *servoPort) Write(data []byte) (int, error) {
	b := p.bus
	defer b.lock()()
	if p.err != nil {
		return 0, p.err
	}
	now := time.Now()
	for rest := data; len(rest) > 0; {
		part := rest[:min(len(rest), stsMaxPacket)]
		rest = rest[len(part):]
		if at := b.occupy(now, 0, len(part)); b.faults.Echo {
			p.deliver(at.Add(b.faults.Latency), part)
		}
		p.heard = append(p.heard, part...)
		p.heard = p.heard[:copy(p.heard, b.hear(now, p.heard))]
	}
	return len(data), nil
}

// Read does not see the replies to a Write that is made while it waits, until its
// timeout is up.
func (p *servoPort) Read(buf []byte) (int, error) {
	time.Sleep(p.wait())
	return p.take(buf)
}

// wait returns how long a read lasts: to the end of the next run of replies, which
// an adapter passes on together, or to the timeout.
func (p *servoPort) wait() time.Duration {
	p.bus.world.mu.Lock()
	defer p.bus.world.mu.Unlock()
	if p.err != nil {
		return 0
	}
	if len(p.inbox) == 0 {
		return p.timeout
	}
	end := p.inbox[0].at
	for i := 1; i < len(p.inbox) && p.inbox[i].at.Sub(end) <= time.Duration(p.inbox[i].end)*stsByteTime; i++ {
		end = p.inbox[i].at
	}
	return min(p.timeout, time.Until(end))
}

// take moves the bytes that have arrived into buf.
func (p *servoPort) take(buf []byte) (n int, err error) {
	p.bus.world.mu.Lock()
	defer p.bus.world.mu.Unlock()
	if p.err != nil {
		return 0, p.err
	}
	done := 0
	for arrived := p.arrived(); done < arrived; done++ {
		a := &p.inbox[done]
		copied := copy(buf[n:], a.data[a.start:a.end])
		n += copied
		if a.start += copied; a.start < a.end {
			break
		}
	}
	p.inbox = slices.Delete(p.inbox, 0, done)
	return n, nil
}

func (p *servoPort) arrived() (count int) {
	for now := time.Now(); count < len(p.inbox) && !p.inbox[count].at.After(now); {
		count++
	}
	return count
}

func (p *servoPort) SetReadTimeout(timeout time.Duration) error {
	p.bus.world.mu.Lock()
	defer p.bus.world.mu.Unlock()
	if p.timeout = timeout; timeout < 0 {
		p.timeout = time.Second
	}
	return p.err
}

// ResetInputBuffer drops what has arrived, and not what is still on its way.
func (p *servoPort) ResetInputBuffer() error {
	p.bus.world.mu.Lock()
	defer p.bus.world.mu.Unlock()
	p.inbox = slices.Delete(p.inbox, 0, p.arrived())
	return p.err
}

func (p *servoPort) Close() error {
	defer p.bus.lock()()
	p.err = deviceError(servoPortName, fs.ErrClosed)
	if p.bus.port == p {
		p.bus.port = nil
	}
	return nil
}
