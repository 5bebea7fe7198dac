package feetech

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/robotnode/robotnode/hw/board"
)

// Baud is the speed at which to open the port: the factory's, and LeRobot's.
const Baud = 1_000_000

const (
	byteTime = 10 * time.Second / Baud
	// The longest that a servo can be set to wait before it replies.
	longestReplyDelay = 510 * time.Microsecond

	// A USB adapter delays replies by anything up to 16 ms. The delay is measured,
	// so that a lost reply costs little on a quick adapter.
	slowestAdapter = 20 * time.Millisecond
	leastPatience  = 1200 * time.Microsecond

	// A servo that has not answered for this long is taken to be gone.
	silenceLimit = 200 * time.Millisecond

	// How many lengths a read can choose from; see Bus.freshLength.
	spareLengths = 8
	// A read request that is echoed looks like a reply with two bytes of data.
	shortestRead = 3
	writeTries   = 8
)

// The causes that errors wrap, beside those of opening the port.
var (
	ErrNoReply     = errors.New("no servo answers")
	ErrSilent      = errors.New("does not answer")
	ErrSharedID    = errors.New("two servos seem to share one id")
	ErrModel       = errors.New("not an STS3215")
	ErrMode        = errors.New("not in position mode")
	ErrPosition    = errors.New("position outside 0-4095")
	ErrLeader      = errors.New("this looks like a LeRobot leader arm")
	ErrAnotherArm  = errors.New("the calibration in the servos has changed")
	errNotAccepted = errors.New("answers, but does not take what is written")
	errPort        = errors.New("the servo port failed")
)

// Bus reads and writes the registers of the servos on one port. One goroutine
// makes every call.
//
// It never relies on the acknowledgement of a write, which can be turned off and
// which does not say what it acknowledges: it reads the registers back.
type Bus struct {
	port board.Port

	latency  time.Duration // a slowly fading peak; 0 until it is measured
	overdue  [longestData]time.Time
	failures uint64
	garbled  bool // the latest read met bytes that belong to no packet

	params, request [256]byte
	input           [1024]byte
}

// NewBus returns a bus on a port, which the caller goes on owning.
func NewBus(port board.Port) *Bus { return &Bus{port: port} }

func (b *Bus) send(p packet) error {
	if _, err := b.port.Write(p.appendTo(b.request[:0])); err != nil {
		return portError(err)
	}
	return nil
}

func portError(err error) error {
	return fmt.Errorf("%w: %w; check the USB cable to the servo board", errPort, err)
}

// write sends data to one servo, which does not reply.
func (b *Bus) write(id, reg byte, data []byte) error {
	params := append(b.params[:0], reg, byte(len(data)), id)
	return b.send(packet{broadcast, opSyncWrite, append(params, data...)})
}

// freshLength returns how many bytes to ask for, when size are needed. A reply
// names neither its request nor its register, so a late one would pass for the
// next. Only its length can tell them apart: one whose reply is overdue is avoided.
func (b *Bus) freshLength(size int, now time.Time) int {
	size = max(size, shortestRead)
	oldest := size
	for n := size; n < size+spareLengths; n++ {
		if now.Sub(b.overdue[n]) > silenceLimit {
			return n
		}
		if b.overdue[n].Before(b.overdue[oldest]) {
			oldest = n
		}
	}
	return oldest
}

// read asks once for size registers of each servo, and passes on the replies that
// come, each with its index in ids. It waits longer than usual by extra. Only a
// failure of the port is an error.
func (b *Bus) read(ids []byte, reg byte, size int, extra time.Duration, got func(int, packet)) error {
	start := time.Now()
	size = b.freshLength(size, start)
	request := packet{ids[0], opRead, append(b.params[:0], reg, byte(size))}
	if len(ids) > 1 {
		request = packet{broadcast, opSyncRead, append(request.data, ids...)}
	}
	if err := b.port.ResetInputBuffer(); err != nil {
		return portError(err)
	}
	if err := b.send(request); err != nil {
		return err
	}
	wire := time.Duration(framing+len(request.data)+len(ids)*(framing+size)) * byteTime
	patience := leastPatience + b.latency*3/2
	if b.latency == 0 {
		patience = slowestAdapter + time.Duration(len(ids))*longestReplyDelay
	}
	missing, err := b.collect(ids, size, time.Now().Add(wire+patience+extra), got)
	if missing > 0 {
		b.failures += uint64(missing)
		b.overdue[size] = time.Now()
	} else {
		b.latency = max(time.Microsecond, b.latency-b.latency/32, min(time.Since(start)-wire, slowestAdapter))
	}
	return err
}

// collect takes in replies of one size until each servo has given one, or until
// the deadline. Echoes and late replies have other sizes.
func (b *Bus) collect(ids []byte, size int, deadline time.Time, got func(int, packet)) (missing int, err error) {
	var answered [maxServos]bool
	var stream []byte
	missing, b.garbled = len(ids), false
	for last := false; missing > 0 && !last; {
		// If this goroutine ran late, the replies may be waiting: look once more.
		wait := time.Until(deadline)
		last = wait <= 0
		if err := b.port.SetReadTimeout(max(wait, 0)); err != nil {
			return missing, portError(err)
		}
		kept := copy(b.input[:], stream)
		n, err := b.port.Read(b.input[kept:])
		if err != nil {
			return missing, portError(err)
		}
		stream = b.input[:kept+n]
		for {
			p, rest, junk, ok := cutPacket(stream)
			stream, b.garbled = rest, b.garbled || junk > 0
			if !ok {
				break
			}
			if i := slices.Index(ids, p.id); i >= 0 && len(p.data) == size && !answered[i] {
				answered[i] = true
				missing--
				got(i, p)
			}
		}
	}
	b.garbled = b.garbled || len(stream) > 0
	return missing, nil
}

// The extra wait of each try at reading one servo.
var (
	quickTries   = []time.Duration{0, 0, 0}
	patientTries = []time.Duration{0, 0, 0, 0, 2 * time.Millisecond, 8 * time.Millisecond, slowestAdapter}
	// Giving up on these fails a move or blames a servo, so they outlast a busy host too.
	stubbornTries = append(slices.Clone(patientTries), silenceLimit/4, silenceLimit/2)
)

// fetch reads one servo, trying again as needed. The reply is good until the next
// call on the bus.
func (b *Bus) fetch(id, reg byte, size int, tries []time.Duration) (packet, error) {
	var reply packet
	garbled := 0
	for _, extra := range tries {
		err := b.read([]byte{id}, reg, size, extra, func(_ int, p packet) { reply = p })
		if err != nil || reply.data != nil {
			return reply, err
		}
		if b.garbled {
			garbled++
		}
	}
	if garbled > 1 && garbled > len(tries)/2 {
		return reply, fmt.Errorf("gives only garbled replies, so %w: connect one servo at a time and give each its id with `robotnode setup`", ErrSharedID)
	}
	return reply, fmt.Errorf("%w: check its cable and its id", ErrSilent)
}

// set writes registers until they read back as written.
func (b *Bus) set(id, reg byte, data ...byte) error {
	for range writeTries {
		if err := b.write(id, reg, data); err != nil {
			return err
		}
		if same, err := b.holds(id, reg, data); same || err != nil {
			return err
		}
		b.failures++
	}
	return fmt.Errorf("%w to register %d", errNotAccepted, reg)
}

func (b *Bus) holds(id, reg byte, data []byte) (bool, error) {
	reply, err := b.fetch(id, reg, len(data), stubbornTries)
	return bytes.HasPrefix(reply.data, data), err
}
