package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readJSON returns the text of a JSON file of up to maxBytes.
func readJSON(path string, maxBytes int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(maxBytes)+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxBytes:
		return "", fmt.Errorf("%s is over the limit of %d KiB", path, maxBytes>>10)
	case len(bytes.TrimSpace(data)) == 0:
		return "", fmt.Errorf("%s is empty", path)
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return "", fmt.Errorf("%s is not JSON: line %d: %w", path, 1+bytes.Count(data[:max(0, bad.Offset-1)], []byte("\n")), bad)
	}
	return string(data), nil
}
