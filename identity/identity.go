// Package identity keeps what makes a device known to OpenClaw gateways: its
// Ed25519 key, and the device tokens that gateways have issued to that key.
//
// A program calls [Open] and gives the result to its node, which does the rest.
// [Identity.Sign] and the token methods are for code that speaks the protocol itself.
package identity

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
)

// Identity is a device's key and its tokens. It is safe for concurrent use.
type Identity struct {
	key        ed25519.PrivateKey
	id         string
	tokensPath string // empty for an identity in memory

	mu      sync.Mutex
	tokens  []savedToken
	unsaved bool // the last write of the tokens failed
}

// Open reads the OpenClaw device.json at path, or creates it with a new key if
// there is none. An existing file is never rewritten: a damaged one is an error.
// Device tokens go beside it, in device.tokens.json for device.json.
func Open(path string) (*Identity, error) {
	return OpenWithTokens(path, strings.TrimSuffix(path, filepath.Ext(path))+".tokens.json")
}

// OpenWithTokens is [Open] with the device tokens kept in the file tokensPath,
// for a key that lies in a read-only folder or in another program's.
func OpenWithTokens(path, tokensPath string) (*Identity, error) {
	key, err := readKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		key, err = createKey(path)
	}
	if err != nil {
		return nil, err
	}
	tokens, err := readTokens(tokensPath)
	if err != nil {
		return nil, err
	}
	return &Identity{key: key, id: deviceID(key), tokensPath: tokensPath, tokens: tokens}, nil
}

// New returns a fresh identity that lives only in memory, for tests and demos.
func New() *Identity {
	key := newKey()
	return &Identity{key: key, id: deviceID(key)}
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil) // the system's random source never fails
	return key
}

func publicKey(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

func deviceID(key ed25519.PrivateKey) string {
	sum := sha256.Sum256(publicKey(key))
	return hex.EncodeToString(sum[:])
}

// ID returns the device id: the SHA-256 of the public key, in hex.
func (i *Identity) ID() string { return i.id }

// String returns the device id, so that printing an Identity shows no secret.
func (i *Identity) String() string { return i.id }
