package armfile

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// vet stops at the first unknown key, wrong kind of value or broken limit. The decoder
// speaks of Go's types, and quotes the file anew for each unknown key, which can take
// gigabytes. Bad syntax is left to it.
func vet(text []byte) (err error) {
	var v vetter
	root := place{Type: reflect.TypeFor[File]()}
	v.Reset(text)
	for table := root; err == nil && v.NextExpression(); {
		if line := v.Expression(); line.Kind == unstable.KeyValue {
			err = v.value(table, line)
		} else {
			table, err = v.header(root, line)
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
	// written is where the key's last part stands in the file.
	written unstable.Range
	// within begins a message about an item of the key's list.
	within string
}

func (v *vetter) line(at place) int { return v.Shape(at.written).Start.Line }

// follow returns where a node's key leads from a table.
func (v *vetter) follow(at place, node *unstable.Node) (place, error) {
	for parts := node.Key(); parts.Next(); {
		name := string(parts.Node().Data)
		at = place{Type: member(at.Type, name), key: strings.TrimPrefix(at.key+"."+name, "."), written: parts.Node().Raw}
		if at.Type == nil {
			return at, fmt.Errorf("line %d: unknown key %.80q; docs/arm-files.md lists the keys", v.line(at), at.key)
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

// header returns the table that a [key] or a [[key]] opens.
func (v *vetter) header(root place, node *unstable.Node) (place, error) {
	at, err := v.follow(root, node)
	if err != nil {
		return at, err
	}
	list := at.Kind() == reflect.Slice && at.Elem().Kind() == reflect.Struct
	switch table, takes := holds(at.Type, unstable.InlineTable); {
	case !table && !list:
		return at, fmt.Errorf("line %d: %.80s is not a table: it takes %s", v.line(at), at.key, takes)
	case !list && node.Kind == unstable.ArrayTable:
		return at, fmt.Errorf("line %d: write [%.80s] in single brackets, since there is only one", v.line(at), at.key)
	}
	return at, nil
}

func (v *vetter) value(at place, node *unstable.Node) (err error) {
	if node.Kind == unstable.KeyValue {
		if at, err = v.follow(at, node); err != nil {
			return err
		}
		node = node.Value()
	}
	ok, takes := holds(at.Type, node.Kind)
	switch v.entries++; {
	case !ok:
		return fmt.Errorf("line %d: %s%.80s takes %s", v.line(at), at.within, at.key, takes)
	case v.entries > maxEntries:
		return fmt.Errorf("it has more values than the limit of %d", maxEntries)
	case node.Kind == unstable.String && len(node.Data) > maxText:
		return fmt.Errorf("%.80s is longer than the limit of %d bytes", at.key, maxText)
	}
	if node.Kind == unstable.Array {
		at.Type, at.within = at.Elem(), at.within+"each item of "
	}
	for items := node.Children(); err == nil && items.Next(); {
		err = v.value(at, items.Node())
	}
	return err
}

// holds reports whether a type takes a kind of value, and says what it takes.
func holds(t reflect.Type, kind unstable.Kind) (ok bool, takes string) {
	switch t.Kind() {
	case reflect.Pointer:
		return holds(t.Elem(), kind)
	case reflect.String:
		return kind == unstable.String, "text in quotes"
	case reflect.Bool:
		return kind == unstable.Bool, "true or false, without quotes"
	case reflect.Int, reflect.Uint16:
		return kind == unstable.Integer, "a whole number, without quotes"
	case reflect.Float64:
		return kind == unstable.Integer || kind == unstable.Float, "a number, without quotes"
	case reflect.Slice:
		return kind == unstable.Array, "a list in [square brackets]"
	default:
		return kind == unstable.InlineTable, "a table of keys"
	}
}
