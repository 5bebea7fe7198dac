package identity

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// savedToken names its device, since one file may outlive a change of key.
type savedToken struct {
	DeviceID string `json:"deviceId"`
	Gateway  string `json:"gateway"`
	Token    string `json:"token"`
}

type tokenFile struct {
	Version int          `json:"version"`
	Tokens  []savedToken `json:"tokens"`
}

type tokenStore struct {
	path string // empty for an identity in memory

	mu      sync.Mutex
	saved   []savedToken
	unsaved bool // the last write failed
}

func readTokens(path string) (*tokenStore, error) {
	var f tokenFile
	err := readFile(path, &f, "delete it; the gateway's token or a new setup code gets another device token")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &tokenStore{path: path, saved: f.Tokens}, nil
}

// Token returns the device token that the gateway at the given URL issued, or "".
func (i *Identity) Token(gateway string) string {
	i.tokens.mu.Lock()
	defer i.tokens.mu.Unlock()
	return i.tokenLocked(gateway)
}

func (i *Identity) tokenLocked(gateway string) string {
	if at := slices.IndexFunc(i.tokens.saved, i.issuedBy(gateway)); at >= 0 {
		return i.tokens.saved[at].Token
	}
	return ""
}

func (i *Identity) issuedBy(gateway string) func(savedToken) bool {
	return func(t savedToken) bool { return t.DeviceID == i.id && t.Gateway == gateway }
}

// SetToken stores the device token for a gateway; "" forgets it. If the file
// cannot be written, the token still holds until the program exits.
func (i *Identity) SetToken(gateway, token string) error {
	s := i.tokens
	s.mu.Lock()
	defer s.mu.Unlock()
	if i.tokenLocked(gateway) == token && !s.unsaved {
		return nil
	}
	s.saved = slices.DeleteFunc(s.saved, i.issuedBy(gateway))
	if token != "" {
		s.saved = append(s.saved, savedToken{DeviceID: i.id, Gateway: gateway, Token: token})
	}
	if s.path == "" {
		return nil
	}
	err := writeFile(s.path, os.Rename, tokenFile{Version: fileVersion, Tokens: s.saved})
	if s.unsaved = err != nil; s.unsaved {
		return fmt.Errorf("save the device token in %s: %w", s.path, err)
	}
	return nil
}
