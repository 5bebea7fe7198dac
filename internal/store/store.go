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

// maxBytes has room for the most poses of an arm with the most joints.
const maxBytes = 4 << 20

const remedy = "restore it from a backup, or move it away to start afresh"

var errNotAFile = errors.New("is not an ordinary file")

// Load reads the JSON file at path into v, which is left as it is if there is no
// file. A damaged file, or one of another version, is an error that names it.
func Load(path string, version int, v any) error {
	data, err := read(path)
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
		return fmt.Errorf("%s is damaged (%.200w): %s", path, err, remedy)
	}
	return nil
}

// read looks before it opens, since a pipe or a device might never end.
func read(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s %w: %s", path, errNotAFile, remedy)
	case info.Size() > maxBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB: %s", path, maxBytes>>20, remedy)
	}
	return os.ReadFile(path)
}

// Save replaces the file at path with v as JSON, all at once or not at all. The
// value has a "version" field of its own.
func Save(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	if len(data) >= maxBytes {
		return fmt.Errorf("%s would be larger than the limit of %d MiB", path, maxBytes>>20)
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
