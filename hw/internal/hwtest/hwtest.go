// Package hwtest has what the tests of the drivers and of the mock share.
package hwtest

import (
	"encoding/hex"
	"errors"
	"math"
	"strings"
	"testing"
)

// Hex returns the bytes of "6E 01".
func Hex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

// Checks is a test, with the checks that a driver's rig embeds.
type Checks struct{ testing.TB }

// Must ends the test unless err is nil.
func (c Checks) Must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// WantError checks that err wraps cause, if that is not nil, and has the words.
func (c Checks) WantError(err, cause error, words ...string) {
	c.Helper()
	if err == nil || cause != nil && !errors.Is(err, cause) {
		c.Fatalf("got error %v, want %v %q", err, cause, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			c.Errorf("%q lacks %q", err, word)
		}
	}
}

// Near ends the test unless got is within a tolerance of want.
func (c Checks) Near(what string, got, want, within float64) {
	c.Helper()
	if !(math.Abs(got-want) <= within) {
		c.Fatalf("%s is %v, want %v within %v", what, got, want, within)
	}
}
