package identity

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const (
	fileVersion  = 1
	maxFileBytes = 1 << 20
)

func damaged(path, fault, remedy string) error {
	return fmt.Errorf("%s is damaged (%s): %s", path, fault, remedy)
}

// readFile reads a versioned JSON file. Its errors never quote the file's
// contents, which are secret.
func readFile(path string, into any, remedy string) error {
	// Opening a pipe would wait for ever.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file, but a folder, a pipe or a device", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return err
	}
	var head struct{ Version int }
	switch {
	case len(data) > maxFileBytes:
		return damaged(path, "it is larger than 1 MiB", remedy)
	case json.Unmarshal(data, &head) != nil || head.Version < 1:
		return damaged(path, "it is not JSON with a version", remedy)
	case head.Version > fileVersion:
		return fmt.Errorf("%s has format version %d and this program reads %d: upgrade the program", path, head.Version, fileVersion)
	case json.Unmarshal(data, into) != nil:
		return damaged(path, "a field has the wrong type", remedy)
	}
	return nil
}

// writeFile writes v to a private temporary file and has place give it its name,
// so that a power cut leaves either the whole file or what was there before.
func writeFile(path string, place func(from, to string) error, v any) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(dir, "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	enc := json.NewEncoder(tmp)
	enc.SetIndent("", "  ")
	if err := errors.Join(enc.Encode(v), tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	if err := place(tmp.Name(), path); err != nil {
		return err
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
