// Package chip is what the I2C sensor drivers share: register access, and waiting.
package chip

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"periph.io/x/conn/v3/i2c"
)

// Talk is one exchange with a chip. Its first error sticks: after it nothing is
// sent and reads give zeros, so a driver checks Err once, before it trusts a value.
// Each call is one transfer, so the bus is free between calls and during waits.
type Talk struct {
	ctx context.Context
	dev i2c.Dev
	err error
}

// Begin starts an exchange, which ends early if ctx does.
func Begin(ctx context.Context, dev i2c.Dev) *Talk { return &Talk{ctx: ctx, dev: dev} }

// Err returns the first failure.
func (t *Talk) Err() error { return t.err }

// Failf ends the exchange with an error, unless it has one already.
func (t *Talk) Failf(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf("%s address %#02x: %s", t.dev.Bus, t.dev.Addr, fmt.Sprintf(format, args...))
	}
}

// Write sends a register's number and then its data.
func (t *Talk) Write(bytes ...byte) {
	if t.err == nil {
		t.err = t.dev.Tx(bytes, nil)
	}
}

// Read returns n bytes from reg on.
func (t *Talk) Read(reg byte, n int) []byte {
	buf := make([]byte, 1+n)
	buf[0] = reg
	if t.err == nil {
		t.err = t.dev.Tx(buf[:1], buf[1:])
	}
	if t.err != nil {
		clear(buf)
	}
	return buf[1:]
}

// Byte returns an 8-bit register.
func (t *Talk) Byte(reg byte) byte { return t.Read(reg, 1)[0] }

// Word returns a big-endian 16-bit register.
func (t *Talk) Word(reg byte) uint16 { return binary.BigEndian.Uint16(t.Read(reg, 2)) }

// Sleep waits for d.
func (t *Talk) Sleep(d time.Duration) {
	if t.err != nil {
		return
	}
	select {
	case <-time.After(d):
	case <-t.ctx.Done():
		t.err = t.ctx.Err()
	}
}

// Await calls done at once and then at each step, until it is true. It gives up
// after 50 steps, saying that what did not finish.
func (t *Talk) Await(what string, step time.Duration, done func() bool) {
	const steps = 50
	for range steps {
		if t.err != nil || done() {
			return
		}
		t.Sleep(step)
	}
	t.Failf("%s did not finish in %v: if this lasts, cycle the chip's power", what, steps*step)
}
