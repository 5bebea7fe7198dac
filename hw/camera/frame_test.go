package camera

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"reflect"
	"slices"
	"testing"
)

func sampleJPEG() []byte {
	picture := image.NewRGBA(image.Rect(0, 0, 96, 64))
	for i := range picture.Pix {
		picture.Pix[i] = byte(i * i >> 6)
	}
	var data bytes.Buffer
	_ = jpeg.Encode(&data, picture, nil)
	return data.Bytes()
}

// withoutTables returns a JPEG as many webcams send it.
func withoutTables(whole []byte) []byte {
	at := bytes.Index(whole, []byte{0xFF, 0xC4, 0x01, 0xA2})
	return slices.Concat(whole[:at], whole[at+420:])
}

func TestMJPEGNeedsNoHuffmanTables(t *testing.T) {
	whole := sampleJPEG()
	want, _ := jpeg.Decode(bytes.NewReader(whole))
	bare := withoutTables(whole)
	if _, err := jpeg.Decode(bytes.NewReader(bare)); err == nil {
		t.Fatal("the tables were not taken out")
	}
	// A comment that looks like tables, a byte of padding before a marker, and zeros after the end.
	odd := slices.Concat(bare[:2], []byte{0xFF, 0xFE, 0, 4, 0xFF, 0xC4, 0xFF}, bare[2:], make([]byte, 9))
	for name, data := range map[string][]byte{"whole": whole, "bare": bare, "odd": odd} {
		if got, err := decodeJPEG(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("the %s frame is another picture: %v", name, err)
		}
	}
	huge := slices.Clone(whole)
	copy(huge[bytes.Index(huge, []byte{0xFF, 0xC0})+5:], []byte{0xFF, 0, 0xFF, 0})
	for name, data := range map[string][]byte{"empty": nil, "cut": bare[:len(bare)/2], "huge": huge} {
		if _, err := decodeJPEG(data); err == nil {
			t.Errorf("the %s frame was taken for a picture", name)
		}
	}
}

func FuzzDecodeJPEG(f *testing.F) {
	f.Add(withoutTables(sampleJPEG()))
	f.Fuzz(func(t *testing.T, data []byte) {
		if picture, err := decodeJPEG(data); err == nil && CheckSize(picture.Bounds().Size()) != nil {
			t.Errorf("a picture of %v was let through", picture.Bounds())
		}
	})
}

// The values are those of ITU-R BT.601 for white, black, red and blue.
func TestYUYV(t *testing.T) {
	frame := []byte{235, 128, 16, 128, 0, 0, 81, 90, 81, 240, 0, 0, 41, 240, 41, 110, 0, 0} // rows of two pixels, padded
	picture, err := decodeYUYV(frame, image.Pt(2, 3))
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range map[image.Point][3]int{{0, 0}: {255, 255, 255}, {1, 0}: {}, {1, 1}: {255, 0, 0}, {0, 2}: {0, 0, 255}} {
		got := color.RGBAModel.Convert(picture.At(at.X, at.Y)).(color.RGBA)
		for i, value := range []uint8{got.R, got.G, got.B} {
			if off := int(value) - want[i]; off < -3 || off > 3 {
				t.Errorf("%v is %v, want %v", at, got, want)
			}
		}
	}
	if _, err := decodeYUYV(frame[:9], image.Pt(2, 3)); err == nil {
		t.Error("half a frame was taken for a picture")
	}
}
