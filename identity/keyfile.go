package identity

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// keyFile is OpenClaw's device.json.
type keyFile struct {
	Version       int    `json:"version"`
	DeviceID      string `json:"deviceId"`
	PublicKeyPEM  string `json:"publicKeyPem"`
	PrivateKeyPEM string `json:"privateKeyPem"`
	CreatedAtMs   int64  `json:"createdAtMs"`
}

func readKey(path string) (ed25519.PrivateKey, error) {
	const remedy = "restore it from a backup, or delete it and pair this device again"
	var f keyFile
	if err := readFile(path, &f, remedy); err != nil {
		return nil, err
	}
	block, _ := pem.Decode([]byte(f.PrivateKeyPEM))
	if block == nil {
		return nil, damaged(path, "privateKeyPem holds no key", remedy)
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return nil, damaged(path, "privateKeyPem is not an Ed25519 key", remedy)
	}
	// Any 32 bytes are a valid key, so only the id shows that one was altered.
	if f.DeviceID != deviceID(key) {
		return nil, damaged(path, "deviceId does not match the key", remedy)
	}
	return key, nil
}

func createKey(path string) (ed25519.PrivateKey, error) {
	key := newKey()
	private, privateErr := x509.MarshalPKCS8PrivateKey(key)
	public, publicErr := x509.MarshalPKIXPublicKey(key.Public())
	if err := errors.Join(privateErr, publicErr); err != nil {
		return nil, err
	}
	// A link, unlike a rename, fails if another process has made the file first.
	err := writeFile(path, os.Link, keyFile{
		Version:       fileVersion,
		DeviceID:      deviceID(key),
		PublicKeyPEM:  string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
		PrivateKeyPEM: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
		CreatedAtMs:   time.Now().UnixMilli(),
	})
	if errors.Is(err, fs.ErrExist) {
		return readKey(path)
	}
	if err != nil {
		return nil, fmt.Errorf("create the device key %s: %w", path, err)
	}
	return key, nil
}
