package identity

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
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

func readTokens(path string) ([]savedToken, error) {
	var f tokenFile
	err := readFile(path, &f, "delete it; the gateway's token or a new setup code gets another device token")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return f.Tokens, nil
}

// Token returns the device token that the gateway at the given URL issued, or "".
func (i *Identity) Token(gateway string) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.tokenLocked(gateway)
}

func (i *Identity) tokenLocked(gateway string) string {
	if at := slices.IndexFunc(i.tokens, i.issuedBy(gateway)); at >= 0 {
		return i.tokens[at].Token
	}
	return ""
}

func (i *Identity) issuedBy(gateway string) func(savedToken) bool {
	return func(t savedToken) bool { return t.DeviceID == i.id && t.Gateway == gateway }
}

// SetToken stores the device token for a gateway; "" forgets it. If the file
// cannot be written, the token still holds until the program exits.
func (i *Identity) SetToken(gateway, token string) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.tokenLocked(gateway) == token && !i.unsaved {
		return nil
	}
	i.tokens = slices.DeleteFunc(i.tokens, i.issuedBy(gateway))
	if token != "" {
		i.tokens = append(i.tokens, savedToken{DeviceID: i.id, Gateway: gateway, Token: token})
	}
	if i.tokensPath == "" {
		return nil
	}
	err := writeFile(i.tokensPath, os.Rename, tokenFile{Version: fileVersion, Tokens: i.tokens})
	if i.unsaved = err != nil; i.unsaved {
		return fmt.Errorf("save the device token in %s: %w", i.tokensPath, err)
	}
	return nil
}
