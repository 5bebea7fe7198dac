package armfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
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

// vet stops at the first unknown key or broken limit. The decoder would go on, and
// quote the file anew for each unknown key, which can take gigabytes. Bad syntax is left to it.
func vet(text []byte) (err error) {
	var v vetter
	root := place{Type: reflect.TypeFor[File]()}
	v.Reset(text)
	for table := root; err == nil && v.NextExpression(); {
		if line := v.Expression(); line.Kind == unstable.KeyValue {
			err = v.value(table, line)
		} else {
			table, err = v.follow(root, line)
		}
	}
	return err
}

type vetter struct {
	unstable.Parser
	entries int
}

// place is a dotted key, and the type that holds its value.
type place struct {
	reflect.Type
	key string
}

// follow returns where a node's key leads from a table.
func (v *vetter) follow(at place, node *unstable.Node) (place, error) {
	for parts := node.Key(); parts.Next(); {
		name := string(parts.Node().Data)
		if at = (place{member(at.Type, name), strings.TrimPrefix(at.key+"."+name, ".")}); at.Type == nil {
			return at, fmt.Errorf("line %d: unknown key %.80q; docs/arm-files.md lists the keys", v.Shape(parts.Node().Raw).Start.Line, at.key)
		}
	}
	return at, nil
}

// member returns the type of what a table, or a list of tables, has under a name, or nil.
func member(table reflect.Type, name string) reflect.Type {
	switch table.Kind() {
	case reflect.Slice:
		return member(table.Elem(), name)
	case reflect.Map:
		return table.Elem()
	case reflect.Struct:
		for field := range table.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("toml"), ","); field.Anonymous {
				return member(field.Type, name) // it comes last
			} else if key == strings.ToLower(name) {
				return field.Type
			}
		}
	}
	return nil
}

func (v *vetter) value(at place, node *unstable.Node) (err error) {
	if node.Kind == unstable.KeyValue {
		if at, err = v.follow(at, node); err != nil {
			return err
		}
		node = node.Value()
	}
	switch v.entries++; {
	case v.entries > maxEntries:
		return fmt.Errorf("it has more values than the limit of %d", maxEntries)
	case node.Kind == unstable.String && len(node.Data) > maxText:
		return fmt.Errorf("%.80s is longer than the limit of %d bytes", at.key, maxText)
	}
	for items := node.Children(); err == nil && items.Next(); {
		err = v.value(at, items.Node())
	}
	return err
}
