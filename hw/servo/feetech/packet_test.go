package feetech

import (
	"bytes"
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/robotnode/robotnode/hw/internal/hwtest"
)

// The examples in Feetech's protocol manual, and torque off for all.
var vectors = []struct {
	id, code   byte
	data, wire string
}{
	{1, 0x01, "", "FF FF 01 02 01 FB"},
	{1, 0, "", "FF FF 01 02 00 FC"},
	{1, opRead, "38 02", "FF FF 01 04 02 38 02 BE"},
	{1, 0, "18 05", "FF FF 01 04 00 18 05 DD"},
	{1, 0x03, "2A 00 08 00 00 E8 03", "FF FF 01 09 03 2A 00 08 00 00 E8 03 D5"},
	{broadcast, 0x03, "37 00", "FF FF FE 04 03 37 00 C3"},
	{broadcast, 0x03, "28 00", "FF FF FE 04 03 28 00 D2"},
	{broadcast, opSyncRead, "38 08 01 02", "FF FF FE 06 82 38 08 01 02 36"},
	{1, 0, "00 08 00 00 00 00 79 1E", "FF FF 01 0A 00 00 08 00 00 00 00 79 1E 55"},
	{2, 0, "FF 07 00 00 00 00 77 23", "FF FF 02 0A 00 FF 07 00 00 00 00 77 23 53"},
	{
		broadcast, opSyncWrite, "2A 06 01 00 08 00 00 E8 03 02 00 08 00 00 E8 03 03 00 08 00 00 E8 03 04 00 08 00 00 E8 03",
		"FF FF FE 20 83 2A 06 01 00 08 00 00 E8 03 02 00 08 00 00 E8 03 03 00 08 00 00 E8 03 04 00 08 00 00 E8 03 58",
	},
}

func TestVendorsPackets(t *testing.T) {
	for _, v := range vectors {
		want, wire := packet{v.id, v.code, hwtest.Hex(v.data)}, hwtest.Hex(v.wire)
		if got := want.appendTo(nil); !bytes.Equal(got, wire) {
			t.Errorf("encoded % X, want %s", got, v.wire)
		}
		got, rest, junk, ok := cutPacket(wire)
		if !ok || len(rest)+junk > 0 || got.id != want.id || got.code != want.code || !bytes.Equal(got.data, want.data) {
			t.Errorf("%s parsed as %+v", v.wire, got)
		}
		for bit := range 8 * len(wire) {
			damaged := slices.Clone(wire)
			damaged[bit/8] ^= 1 << (bit % 8)
			if p, _, _, ok := cutPacket(damaged); ok && len(p.data) == len(want.data) {
				t.Errorf("% X was accepted", damaged)
			}
		}
	}
}

func TestVendorsValues(t *testing.T) {
	r := parseReading(0x25, append(make([]byte, 16), hwtest.Hex("18 05 00 00 64 04 79 1E")...))
	if r.Position != 1304 || r.Load != -100 || r.Volts != 12.1 || r.TempC != 30 ||
		strings.Join(r.Alarms.Names(), " ") != "voltage temperature overload" {
		t.Errorf("got %+v", r)
	}
	if signMagnitude(-1733, 11) != 0x0EC5 || signed([]byte{0xC5, 0x0E}, 11) != -1733 {
		t.Error("-1733 is not 0x0EC5")
	}
}

// parseAll parses a stream that arrives in pieces, and returns its packets re-encoded.
func parseAll(stream []byte, piece int) (packets [][]byte, left []byte) {
	for part := range slices.Chunk(stream, piece) {
		left = append(left, part...)
		for {
			p, rest, _, ok := cutPacket(left)
			if left = rest; !ok {
				break
			}
			packets = append(packets, p.appendTo(nil))
		}
	}
	return packets, left
}

func TestPacketsSurviveNoiseAndAnySplit(t *testing.T) {
	_ = flag.Set("rapid.seed", "1") // rapid has declared it
	rapid.Check(t, func(t *rapid.T) {
		var stream []byte
		var want [][]byte
		for range rapid.IntRange(1, 6).Draw(t, "packets") {
			data := rapid.SliceOfN(rapid.OneOf(rapid.Just[byte](0xFF), rapid.Byte()), 0, longestData).Draw(t, "data")
			wire := packet{rapid.ByteMax(MaxID).Draw(t, "id"), rapid.Byte().Draw(t, "status"), data}.appendTo(nil)
			stream = append(stream, rapid.SliceOfN(rapid.ByteMax(0xFE), 0, 4).Draw(t, "noise")...)
			stream = append(stream, bytes.Repeat([]byte{0xFF}, rapid.IntRange(0, 3).Draw(t, "idle"))...)
			stream, want = append(stream, wire...), append(want, wire)
		}
		if got, _ := parseAll(stream, rapid.IntRange(1, 100).Draw(t, "piece")); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got % X, want % X", got, want)
		}
	})
}

func FuzzCutPacket(f *testing.F) {
	for _, v := range vectors {
		f.Add(hwtest.Hex("FF 00 FF"+v.wire+v.wire), uint8(3))
	}
	f.Fuzz(func(t *testing.T, stream []byte, piece uint8) {
		whole, left := parseAll(stream, len(stream)+1)
		if len(left) >= framing+longestData {
			t.Fatalf("%d bytes are kept, which could fill the buffer", len(left))
		}
		if split, _ := parseAll(stream, int(piece)+1); !slices.EqualFunc(split, whole, bytes.Equal) {
			t.Fatalf("in pieces % X, whole % X", split, whole)
		}
		for _, wire := range whole {
			var found bool
			if _, stream, found = bytes.Cut(stream, wire); !found {
				t.Fatalf("% X is not in the stream", wire)
			}
		}
	})
}
