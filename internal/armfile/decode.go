package armfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decode(source io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", maxBytes>>10)
	}
	if err := vet(text); err != nil {
		return nil, err
	}
	var f File
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&f)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		lines := bytes.Split(text, []byte("\n"))
		return nil, fmt.Errorf("line %d, %.80q: %w", line, bytes.TrimSpace(lines[min(line, len(lines))-1]), err)
	}
	if err != nil {
		return nil, err
	}
	if f.Version > Version || f.Version < 0 {
		return nil, fmt.Errorf("version = %d: this robotnode reads version %d; upgrade it", f.Version, Version)
	}
	var tree any
	if err := toml.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	return &f, checkTree("", tree)
}

// checkTree refuses what TOML allows and decoding would let by: nan, inf and absurd
// numbers, and a key that is given again in other capitals.
func checkTree(key string, tree any) (err error) {
	switch tree := tree.(type) {
	case int64:
		return checkTree(key, float64(tree))
	case float64:
		if !(math.Abs(tree) <= maxNumber) {
			return fmt.Errorf("%s = %v is not a usable number", key, tree)
		}
	case []any:
		for _, item := range tree {
			err = cmp.Or(err, checkTree(key, item))
		}
	case map[string]any:
		seen := map[string]bool{}
		for name, value := range tree {
			if seen[strings.ToLower(name)] {
				return fmt.Errorf("%s is given twice, in different capitals", strings.ToLower(name))
			}
			seen[strings.ToLower(name)], err = true, cmp.Or(err, checkTree(name, value))
		}
	}
	return err
}
