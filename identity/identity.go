// Package identity keeps what makes a device known to OpenClaw gateways: its
// Ed25519 key, and the device tokens that gateways have issued to that key.
package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
)

// Identity is a device's key and its tokens. It is safe for concurrent use.
type Identity struct {
	key    ed25519.PrivateKey
	id     string
	tokens *tokenStore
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
	return &Identity{key: key, id: deviceID(key), tokens: tokens}, nil
}

// New returns a fresh identity that lives only in memory, for tests and demos.
func New() *Identity {
	key := newKey()
	return &Identity{key: key, id: deviceID(key), tokens: &tokenStore{}}
}

func newKey() ed25519.PrivateKey {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed) // documented never to fail
	return ed25519.NewKeyFromSeed(seed)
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

// Claim is what a device vouches for when it connects.
type Claim struct {
	ClientID, ClientMode, Role string
	Scopes                     []string
	Platform, DeviceFamily     string
	// Token is the shared, device or bootstrap token sent with the request, if any.
	Token string
	// Nonce and SignedAt (Unix ms) are those of the gateway's challenge. Using
	// the gateway's time lets a device connect before its own clock is set.
	Nonce    string
	SignedAt int64
}

// Proof is a signed [Claim]: the "device" member of a connect request.
type Proof struct {
	ID        string `json:"id"`
	PublicKey string `json:"publicKey"`
	Signature string `json:"signature"`
	SignedAt  int64  `json:"signedAt"`
	Nonce     string `json:"nonce"`
}

// Sign signs c in OpenClaw's v3 form.
func (i *Identity) Sign(c Claim) Proof {
	text := strings.Join([]string{
		"v3", i.id, c.ClientID, c.ClientMode, c.Role, strings.Join(c.Scopes, ","),
		strconv.FormatInt(c.SignedAt, 10), c.Token, c.Nonce, fold(c.Platform), fold(c.DeviceFamily),
	}, "|")
	return Proof{
		ID:        i.id,
		PublicKey: base64.RawURLEncoding.EncodeToString(publicKey(i.key)),
		Signature: base64.RawURLEncoding.EncodeToString(ed25519.Sign(i.key, []byte(text))),
		SignedAt:  c.SignedAt,
		Nonce:     c.Nonce,
	}
}

// fold trims s and lower-cases its ASCII letters only, as the gateway does.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, strings.TrimSpace(s))
}
