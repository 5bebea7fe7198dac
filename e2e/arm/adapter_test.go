//go:build armguest

package arm

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"

	"github.com/robotnode/robotnode/hw/mock"
)

// Packet types of usbredir, by which QEMU lets a program be a USB device.
const (
	redirHello         = 0
	redirConnect       = 1
	redirInterfaces    = 4
	redirEndpoints     = 5
	redirSetConfig     = 6
	redirGetConfig     = 7
	redirConfigStatus  = 8
	redirSetAlternate  = 9
	redirGetAlternate  = 10
	redirAlternateInfo = 11
	redirControl       = 100
)

// Vendor requests of the kernel's i2c-tiny-usb driver. The low two bits of
// tinyTransfer mark the first and last message of a transaction.
const (
	tinyFunctions = 1
	tinyStatus    = 3
	tinyTransfer  = 4

	tinyACK = 1
	tinyNAK = 2
)

var (
	le = binary.LittleEndian

	// USB descriptors by wValue: a device 0403:c631 with one vendor interface.
	descriptors = map[uint16][]byte{
		0x0100: {18, 1, 0x10, 1, 0xff, 0, 0, 64, 0x03, 0x04, 0x31, 0xc6, 5, 1, 0, 0, 0, 1},
		0x0200: {9, 2, 18, 0, 1, 1, 0, 0x80, 5, 9, 4, 0, 0, 0, 0xff, 0, 0, 0},
	}
)

// adapter is a USB I2C adapter with a mock bus behind it.
type adapter struct {
	conn   net.Conn
	bus    *mock.I2CBus
	status byte
}

// plugI2C makes bus the guest's /dev/i2c-1, until the result is closed.
func (g *guest) plugI2C(t *testing.T, bus *mock.I2CBus) io.Closer {
	a := &adapter{conn: g.dial(t, "usb.sock"), bus: bus}
	must(t, a.greet())
	go a.serve()
	return a.conn
}

func (a *adapter) greet() error {
	// A hello's header is four bytes shorter than the rest's.
	const header, body, capabilities = 12, 68, 0x72
	hello := make([]byte, header+body)
	le.PutUint32(hello, redirHello)
	le.PutUint32(hello[4:], body)
	le.PutUint32(hello[header+64:], capabilities)
	if _, err := a.conn.Write(hello); err != nil {
		return err
	}
	if _, _, err := a.receive(header); err != nil {
		return err
	}

	interfaces := make([]byte, 132)
	interfaces[0], interfaces[36] = 1, 0xff // one, of the vendor's class
	a.send(redirInterfaces, 0, interfaces)
	endpoints := append(bytes.Repeat([]byte{0xff}, 32), make([]byte, 128)...)
	endpoints[0], endpoints[16], endpoints[96], endpoints[128] = 0, 0, 64, 64 // only the control endpoint
	a.send(redirEndpoints, 0, endpoints)
	a.send(redirConnect, 0, []byte{1, 0xff, 0, 0, 0x03, 0x04, 0x31, 0xc6, 5, 1})
	return nil
}

func (a *adapter) receive(headerBytes int) (header, body []byte, err error) {
	header = make([]byte, headerBytes)
	if _, err = io.ReadFull(a.conn, header); err != nil {
		return nil, nil, err
	}
	body = make([]byte, le.Uint32(header[4:]))
	_, err = io.ReadFull(a.conn, body)
	return header, body, err
}

// send leaves a broken connection for the next receive to notice.
func (a *adapter) send(kind uint32, id uint64, body []byte) {
	header := le.AppendUint64(le.AppendUint32(le.AppendUint32(nil, kind), uint32(len(body))), id)
	_, _ = a.conn.Write(append(header, body...))
}

func (a *adapter) serve() {
	for {
		header, body, err := a.receive(16)
		if err != nil {
			return
		}
		switch id := le.Uint64(header[8:]); le.Uint32(header) {
		case redirSetConfig, redirGetConfig:
			a.send(redirConfigStatus, id, []byte{0, 1})
		case redirSetAlternate, redirGetAlternate:
			a.send(redirAlternateInfo, id, []byte{0, 0, 0})
		case redirControl:
			a.send(redirControl, id, a.control(body[:10], body[10:]))
		}
	}
}

// control answers a control transfer with its own setup bytes and any data read.
func (a *adapter) control(setup, out []byte) []byte {
	const success, stall, getDescriptor = 0, 4, 6
	request, reads, vendor := setup[1], setup[2]&0x80 != 0, setup[2]&0x60 == 0x40
	value, address, length := le.Uint16(setup[4:]), le.Uint16(setup[6:]), int(le.Uint16(setup[8:]))
	var in []byte
	setup[3] = success
	switch {
	case !vendor && request == getDescriptor && descriptors[value] != nil:
		in = descriptors[value]
	case !vendor:
		setup[3] = stall
	case request == tinyFunctions:
		in = le.AppendUint32(nil, 0x0eff0009) // plain I2C, and SMBus by emulation
	case request == tinyStatus:
		in = []byte{a.status}
	case request&^3 == tinyTransfer:
		if reads {
			in = make([]byte, length)
		}
		if a.status = tinyACK; a.bus.Tx(address, out, in) != nil {
			a.status = tinyNAK
		}
	}
	if reads {
		in = in[:min(length, len(in))]
		le.PutUint16(setup[8:], uint16(len(in)))
	}
	return append(setup, in...)
}
