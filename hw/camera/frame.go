package camera

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/jpeg"
	"slices"
	"sync"
)

// The markers of JPEG segments.
const (
	markerPrefix  = 0xFF
	huffmanTables = 0xC4
	startOfScan   = 0xDA
)

// decodeJPEG decodes a picture, or a frame of MJPEG, which may leave out the
// Huffman tables to mean the standard ones.
func decodeJPEG(data []byte) (image.Image, error) {
	if at, marker := findSegment(data, huffmanTables, startOfScan); marker == startOfScan {
		data = slices.Concat(data[:at], standardTables(), data[at:])
	}
	// A damaged header must not decide how much memory is taken.
	config, err := jpeg.DecodeConfig(bytes.NewReader(data))
	if err == nil {
		err = CheckSize(image.Pt(config.Width, config.Height))
	}
	if err != nil {
		return nil, err
	}
	return jpeg.Decode(bytes.NewReader(data))
}

// findSegment returns the first segment with one of the markers, or a marker of 0.
func findSegment(data []byte, markers ...byte) (at int, marker byte) {
	for at = 2; at+4 <= len(data) && data[at] == markerPrefix; {
		switch marker := data[at+1]; {
		case slices.Contains(markers, marker):
			return at, marker
		case marker == markerPrefix: // padding
			at++
		default:
			at += segmentLength(data[at:])
		}
	}
	return 0, 0
}

func segmentLength(segment []byte) int { return 2 + int(binary.BigEndian.Uint16(segment[2:])) }

// standardTables takes the tables from Go's encoder, which writes exactly those, in one segment.
var standardTables = sync.OnceValue(func() []byte {
	var sample bytes.Buffer
	_ = jpeg.Encode(&sample, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // a buffer takes every write
	at, _ := findSegment(sample.Bytes(), huffmanTables)
	tables := sample.Bytes()[at:]
	return tables[:segmentLength(tables)]
})

// Video keeps black at 16 and white at 235, and colour within 16 to 240. Go, like
// JPEG, uses the whole byte.
func fullLuma(y byte) byte   { return byte(min(max((int(y)-16)*255/219, 0), 255)) }
func fullChroma(c byte) byte { return byte(min(max((int(c)-128)*255/224+128, 0), 255)) }

// decodeYUYV decodes a frame in which each four bytes are two pixels.
func decodeYUYV(data []byte, size image.Point) (image.Image, error) {
	stride := len(data) / size.Y // a driver may pad its rows
	if stride < 2*size.X || len(data)%size.Y != 0 {
		return nil, fmt.Errorf("a frame of %d bytes is not %dx%d in YUYV", len(data), size.X, size.Y)
	}
	picture := image.NewYCbCr(image.Rect(0, 0, size.X&^1, size.Y), image.YCbCrSubsampleRatio422)
	for y := range size.Y {
		for pair := range picture.CStride {
			from, to := data[y*stride+4*pair:], y*picture.CStride+pair
			picture.Y[2*to], picture.Y[2*to+1] = fullLuma(from[0]), fullLuma(from[2])
			picture.Cb[to], picture.Cr[to] = fullChroma(from[1]), fullChroma(from[3])
		}
	}
	return picture, nil
}
