package vision

import (
	"bytes"
	"image"
	"image/jpeg"

	"golang.org/x/image/draw"
)

// Shrink returns a picture that is at most so wide and can be drawn on. It may
// be the one given.
func Shrink(from image.Image, maxWidth int) *image.RGBA {
	whole := from.Bounds()
	size := whole.Size()
	if size.X > maxWidth {
		size = image.Pt(maxWidth, max(1, (size.Y*maxWidth+size.X/2)/size.X))
	}
	picture, ok := from.(*image.RGBA)
	if !ok || whole.Min != (image.Point{}) {
		picture = image.NewRGBA(image.Rectangle{Max: whole.Size()})
		draw.Draw(picture, picture.Rect, from, whole.Min, draw.Src)
	}
	// This scaler blends four pixels, so it drops none as long as it at most halves.
	// The ones that blend more need tens of megabytes.
	for picture.Rect.Max != size {
		smaller := image.NewRGBA(image.Rect(0, 0, max(size.X, picture.Rect.Dx()/2), max(size.Y, picture.Rect.Dy()/2)))
		draw.ApproxBiLinear.Scale(smaller, smaller.Rect, picture, picture.Rect, draw.Src, nil)
		picture = smaller
	}
	return picture
}

// JPEG encodes a picture, at a quality from 1 to 100.
func JPEG(picture image.Image, quality int) ([]byte, error) {
	var encoded bytes.Buffer
	err := jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: quality})
	return encoded.Bytes(), err
}
