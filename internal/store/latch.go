package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"sync"
)

const (
	latchVersion = 1
	// The file is one sector, made ahead of need and overwritten in place, so that
	// a write needs no free space and a power cut cannot tear it.
	latchBytes  = 512
	reasonRunes = 70
)

// Latch is what must be known after a restart for the arm to stay safe.
type Latch struct {
	// Reason is why the stop is latched, or "" if it is not.
	Reason string `json:"latched"`
	// Away is set while hobby servos may be anywhere but at rest.
	Away bool `json:"away"`
}

type latchRecord struct {
	Version int `json:"version"`
	Latch
}

// LatchFile keeps a [Latch], on a full disk too.
type LatchFile struct {
	path  string
	mu    sync.Mutex
	saved Latch
}

// OpenLatch reads the file at path, or makes it. One that cannot be understood
// counts as latched.
func OpenLatch(path string) (*LatchFile, Latch, error) {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return &LatchFile{path: path}, Latch{}, Write(path, encodeLatch(Latch{}))
	}
	var record latchRecord
	if err := Load(path, latchVersion, &record); errors.Is(err, os.ErrPermission) || errors.Is(err, errNotAFile) {
		return nil, Latch{}, err
	} else if err != nil {
		record.Latch = Latch{Reason: "the latch file could not be read", Away: true}
	}
	return &LatchFile{path: path, saved: record.Latch}, record.Latch, nil
}

func encodeLatch(l Latch) []byte {
	if reason := []rune(l.Reason); len(reason) > reasonRunes {
		l.Reason = string(reason[:reasonRunes])
	}
	data, _ := json.Marshal(latchRecord{latchVersion, l})
	return append(append(data, bytes.Repeat([]byte(" "), latchBytes-1-len(data))...), '\n')
}

// Save stores what present returns, unless that is stored already. Calls take
// turns, so the last to return has stored the latest.
func (f *LatchFile) Save(present func() Latch) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	l := present()
	if l == f.saved {
		return nil
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(encodeLatch(l))
	if err = errors.Join(err, file.Truncate(latchBytes), file.Sync(), file.Close()); err == nil {
		f.saved = l
	}
	return err
}
