package mock

import (
	"math/rand/v2"
	"slices"
	"time"
)

const (
	stsByteTime  = 10 * time.Microsecond // 1,000,000 baud, 8N1
	stsEveryone  = 0xFE
	stsMaxPacket = 4 + 255
)

// ServoFaults is what goes wrong on a [ServoBus]. Rates run from 0 to 1.
type ServoFaults struct {
	Seed        uint64
	Loss        float64 // replies that never arrive
	Corruption  float64 // replies with a bit flipped
	RequestLoss float64 // requests, writes included, that no servo hears
	Late        float64 // replies that arrive late, by LateBy
	LateBy      time.Duration
	Latency     time.Duration // the adapter's delay to every reply
	Echo        bool          // every byte that is sent comes back
	// SyncReadStalls makes a sync read end at the first servo that is absent.
	SyncReadStalls bool
}

// ServoTraffic counts what has crossed a [ServoBus].
type ServoTraffic struct {
	Bytes      int // both ways; each takes 10 µs
	SyncReads  int
	Reads      int // pings included
	Writes     int // of every kind
	Opens      int // tries at opening the port
	Sabotaged  int // packets that a fault lost, damaged or delayed
	Disallowed int // instructions that restore, re-zero or are unknown
}

// ServoBus is a USB servo board with its supply and a chain of [STS3215] servos.
type ServoBus struct {
	world  *World
	servos []*STS3215

	faults  ServoFaults
	random  *rand.Rand
	traffic ServoTraffic
	instant bool

	volts  float64
	cut    bool
	backAt time.Time // when a dip ends

	unplugged bool
	port      *servoPort // nil unless it is open
	busyUntil time.Time  // when the wire falls quiet
	deferred  map[*STS3215][]byte
}

// AddServoBus returns a bus with a 7.4 V supply, no servos and no faults.
func (w *World) AddServoBus() *ServoBus {
	return &ServoBus{world: w, volts: 7.4, random: rand.New(rand.NewPCG(0, 0)), deferred: map[*STS3215][]byte{}}
}

// lock is the world's lock, and also ends a dip whose time is up.
func (b *ServoBus) lock() (unlock func()) {
	unlock = b.world.lock()
	if !b.backAt.IsZero() && !time.Now().Before(b.backAt) {
		b.supply(true)
	}
	return unlock
}

func (b *ServoBus) supply(on bool) {
	b.backAt = time.Time{}
	if b.cut == !on {
		return
	}
	b.cut = !on
	for _, s := range b.servos {
		if on {
			s.powerUp()
		} else {
			s.regs[stsTorque] = 0
			s.apply()
		}
	}
}

// SetSupply switches the servos' supply. They come back with only their EEPROM.
func (b *ServoBus) SetSupply(on bool) {
	defer b.lock()()
	b.supply(on)
}

// Dip cuts the servos' supply for a while, and returns at once.
func (b *ServoBus) Dip(d time.Duration) {
	defer b.lock()()
	b.supply(false)
	b.backAt = time.Now().Add(d)
}

// SetVolts sets the supply's voltage. Outside 4 to 8 V the servos raise an alarm.
func (b *ServoBus) SetVolts(volts float64) {
	defer b.lock()()
	b.volts = max(0, min(25.5, volts))
}

// SetFaults replaces the faults, and starts their random sequence afresh.
func (b *ServoBus) SetFaults(faults ServoFaults) {
	defer b.lock()()
	b.faults, b.random = faults, rand.New(rand.NewPCG(faults.Seed, 0))
}

// SetWireTime says whether bytes take time to cross the wire, as they do at first.
func (b *ServoBus) SetWireTime(on bool) {
	defer b.lock()()
	b.instant = !on
}

// Traffic returns the counts so far.
func (b *ServoBus) Traffic() ServoTraffic {
	defer b.lock()()
	return b.traffic
}

func (b *ServoBus) strikes(rate float64) bool {
	if rate == 0 || b.random.Float64() >= rate {
		return false
	}
	b.traffic.Sabotaged++
	return true
}

// occupy gives the wire to n bytes, after a pause, and returns when they end.
func (b *ServoBus) occupy(now time.Time, pause time.Duration, n int) time.Time {
	b.traffic.Bytes += n
	if b.instant {
		return now
	}
	if b.busyUntil.Before(now) {
		b.busyUntil = now
	}
	b.busyUntil = b.busyUntil.Add(pause + time.Duration(n)*stsByteTime)
	return b.busyUntil
}

func stsSum(body []byte) byte {
	sum := 0
	for _, v := range body {
		sum += int(v)
	}
	return byte(255 - sum%256)
}

// hear carries out the whole requests in stream, and returns what is left over.
func (b *ServoBus) hear(now time.Time, stream []byte) []byte {
	for len(stream) >= 4 {
		if stream[0] != 0xFF || stream[1] != 0xFF || stream[2] == 0xFF || stream[3] < 2 {
			stream = stream[1:]
			continue
		}
		end := 4 + int(stream[3])
		if len(stream) < end {
			break
		}
		if stsSum(stream[2:end-1]) == stream[end-1] && !b.strikes(b.faults.RequestLoss) {
			b.obey(now, stream[2], stream[4], stream[5:end-1])
		}
		stream = stream[end:]
	}
	return stream
}

// hears reports whether s acts on a request to id. A servo set to another speed,
// whichever table its code is read by, hears only noise.
func (s *STS3215) hears(id byte) bool {
	return !s.bus.cut && !s.silent && s.regs[stsBaud] == 0 && (id == stsEveryone || id == s.regs[stsID])
}

func (b *ServoBus) obey(now time.Time, id, instruction byte, params []byte) {
	switch {
	case instruction == 0x01:
		b.traffic.Reads++
		b.answer(now, id, 0, 0, false)
	case instruction == 0x02 && len(params) == 2 && id != stsEveryone:
		b.traffic.Reads++
		b.answer(now, id, int(params[0]), int(params[1]), false)
	case instruction == 0x82 && len(params) > 2:
		b.traffic.SyncReads++
		for _, id := range params[2:] {
			if !b.answer(now, id, int(params[0]), int(params[1]), true) && b.faults.SyncReadStalls {
				break
			}
		}
	case instruction == 0x83 && len(params) > 2 && (len(params)-2)%(int(params[1])+1) == 0:
		b.traffic.Writes++
		for rest, size := params[2:], int(params[1])+1; len(rest) > 0; rest = rest[size:] {
			for _, s := range b.servos {
				if s.hears(rest[0]) {
					s.write(int(params[0]), rest[1:size])
				}
			}
		}
	case (instruction == 0x03 || instruction == 0x04) && len(params) > 1, instruction == 0x05:
		b.traffic.Writes++
		b.obeyWrite(now, id, instruction, params)
	default:
		b.traffic.Disallowed++
	}
}

// obeyWrite carries out a write, a deferred write or the action that ends one.
func (b *ServoBus) obeyWrite(now time.Time, id, instruction byte, params []byte) {
	var replier *STS3215
	for _, s := range b.servos {
		if !s.hears(id) {
			continue
		}
		replier = s
		switch held := b.deferred[s]; {
		case instruction == 0x03:
			s.write(int(params[0]), params[1:])
		case instruction == 0x04:
			b.deferred[s] = slices.Clone(params)
		case held != nil:
			s.write(int(held[0]), held[1:])
			delete(b.deferred, s)
		}
	}
	if replier != nil && id != stsEveryone && replier.regs[stsReplyLevel] != 0 {
		b.answer(now, replier.regs[stsID], 0, 0, false)
	}
}

// answer sends the reply of whoever has an id, and reports whether anyone has.
func (b *ServoBus) answer(now time.Time, id byte, first, count int, inSyncRead bool) bool {
	if count > 250 || first+count > 256 {
		return false
	}
	var wire, own [stsMaxPacket]byte
	var pause time.Duration
	size, talkers := count+6, 0
	for _, s := range b.servos {
		if !s.hears(id) {
			continue
		}
		s.sense(now)
		reply := append(own[:0], 0xFF, 0xFF, s.regs[stsID], byte(count+2), s.regs[stsStatus])
		reply = append(reply, s.regs[first:first+count]...)
		reply = append(reply, stsSum(reply[2:]))
		if inSyncRead && s.config.GarblesSyncRead {
			reply[size-1]++
		}
		if talkers++; talkers == 1 {
			copy(wire[:], reply)
			pause = time.Duration(s.regs[stsReplyDelay]) * 2 * time.Microsecond
			continue
		}
		// Two servos never start at quite the same moment, and a 0 on the wire wins.
		for i := 1; i < size; i++ {
			wire[i] &= reply[i-1]
		}
	}
	if talkers == 0 {
		return false
	}
	at := b.occupy(now, pause, size).Add(b.faults.Latency)
	switch {
	case b.strikes(b.faults.Loss):
		return true
	case b.strikes(b.faults.Corruption):
		wire[b.random.IntN(size)] ^= 1 << b.random.IntN(8)
	case b.strikes(b.faults.Late):
		at = at.Add(b.faults.LateBy)
	}
	b.port.deliver(at, wire[:size])
	return true
}
