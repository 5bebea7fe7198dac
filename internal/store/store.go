// Package store keeps the robot's state files. Each has a format version, and
// survives a power cut whole.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Load reads the JSON file at path into v, which is left as it is if there is no
// file. A damaged file, or one of another version, is an error that names it.
func Load(path string, version int, v any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var head struct{ Version int }
	if err = json.Unmarshal(data, &head); err == nil && head.Version > version {
		return fmt.Errorf("%s has format version %d, and this robotnode reads %d: upgrade robotnode", path, head.Version, version)
	}
	if err == nil && head.Version != version {
		err = errors.New("it has no format version")
	}
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w): restore it from a backup, or move it away to start afresh", path, err)
	}
	return nil
}

// Save replaces the file at path with v as JSON, all at once or not at all. The
// value has a "version" field of its own.
func Save(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return Write(path, append(data, '\n'))
}

// Write replaces the file at path, for its owner only, all at once or not at all.
func Write(path string, data []byte) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(folder)); err != nil {
		return err
	}
	// The new name is safe from a power cut only once its folder is.
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
