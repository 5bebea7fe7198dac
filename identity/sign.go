package identity

import (
	"crypto/ed25519"
	"encoding/base64"
	"strconv"
	"strings"
)

// Claim is what a device vouches for when it connects.
type Claim struct {
	// These repeat the members of the connect request that have like names.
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
