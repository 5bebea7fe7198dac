package feetech

import "bytes"

// A packet is FF FF id length code data... sum, where code is an instruction in
// a request and a status in a reply.
const (
	broadcast = 0xFE
	// MaxID is the highest id that a servo can be given.
	MaxID = 252

	opRead      = 0x02
	opSyncRead  = 0x82
	opSyncWrite = 0x83

	framing = 6 // the bytes of a packet that are not data
	// No longer reply is ever asked for, so a greater length is damage.
	longestData = factsSize + spareLengths
)

var header = []byte{0xFF, 0xFF}

type packet struct {
	id, code byte
	data     []byte
}

// appendTo appends the packet as it goes on the wire.
func (p packet) appendTo(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, 0xFF, 0xFF, p.id, byte(len(p.data)+2), p.code)
	dst = append(dst, p.data...)
	return append(dst, checksum(dst[start+2:]))
}

func checksum(body []byte) byte {
	var sum byte
	for _, b := range body {
		sum += b
	}
	return ^sum
}

// cutPacket finds the first whole packet in stream. It returns what is still to
// be parsed, and how many bytes it passed over that belong to no packet. There is
// no byte stuffing, so after a false start it moves on by only one byte.
func cutPacket(stream []byte) (p packet, rest []byte, junk int, ok bool) {
	for ; junk < len(stream); junk++ {
		s := stream[junk:]
		if !bytes.HasPrefix(header, s[:min(2, len(s))]) {
			continue
		}
		if len(s) < 4 {
			break
		}
		size := int(s[3]) + 4
		if s[2] == 0xFF || size < framing || size > framing+longestData {
			continue
		}
		if len(s) < size {
			break
		}
		if checksum(s[2:size-1]) == s[size-1] {
			return packet{id: s[2], code: s[4], data: s[5 : size-1]}, s[size:], junk, true
		}
	}
	return packet{}, stream[junk:], junk, false
}
