//go:build !linux

package camera

import (
	"errors"
	"image"
)

func openDevice(string, image.Point) (stream, error) {
	return nil, errors.New("USB cameras work only on Linux")
}
