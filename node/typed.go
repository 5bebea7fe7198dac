package node

import (
	"cmp"
	"context"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// Typed returns cmd with its Schema and Handler made from fn. P is a struct,
// whose tags describe the parameters:
//
//	json:"name"          the name; with omitempty or omitzero, or as a pointer, it is optional
//	jsonschema:"text"    the description
//	enum:"a,b"           the values that a string may take
//	min:"1" max:"100"    the range of a number
//
// Fields may be booleans, numbers, strings, structs, slices, maps with string
// keys, [json.RawMessage] (any object), any, or types with an UnmarshalText method.
// Parameters are decoded by [Decode]. Typed panics if P is not such a struct.
func Typed[P, R any](cmd Command, fn func(context.Context, Call, P) (R, error)) Command {
	s, err := paramsShape(reflect.TypeFor[P]())
	if err != nil {
		panic(fmt.Sprintf("node.Typed: command %s: %v", cmd.Name, err))
	}
	cmd.Schema = s.schema()
	cmd.Handler = func(ctx context.Context, call Call) (any, error) {
		params, err := Decode[P](call.Params)
		if err != nil {
			return nil, err
		}
		result, err := fn(ctx, call, params)
		if err != nil {
			return nil, err
		}
		return result, nil
	}
	return cmd
}

type kind int

const (
	kindBool kind = iota
	kindInteger
	kindNumber
	kindString
	kindText
	kindList
	kindMap
	kindStruct
	kindRaw
	kindAny
)

var kinds = [...]struct{ schemaType, noun string }{
	kindBool:    {"boolean", "true or false"},
	kindInteger: {"integer", "a whole number"},
	kindNumber:  {"number", "a number"},
	kindString:  {"string", "a string"},
	kindText:    {"string", "a string"},
	kindList:    {"array", "a list"},
	kindMap:     {"object", "an object"},
	kindStruct:  {"object", "an object"},
	kindRaw:     {"object", "an object"},
	kindAny:     {"", "any value"},
}

// shape is what a Go type and its tags accept. The schema and the decoder both
// come from it, so they cannot disagree.
type shape struct {
	kind     kind
	enum     []string
	min, max *float64
	elem     *shape  // of a list or map
	fields   []field // of a struct
}

type field struct {
	name, description string
	index             []int
	required          bool
	shape             *shape
}

var shapes sync.Map // reflect.Type → *shape

func paramsShape(t reflect.Type) (*shape, error) {
	if s, ok := shapes.Load(t); ok {
		return s.(*shape), nil
	}
	s, err := shapeOf(t, "", 0)
	if err != nil {
		return nil, err
	}
	if k := s.kind; k != kindStruct && k != kindMap && k != kindRaw {
		return nil, fmt.Errorf("parameters must be a struct, not %v", t)
	}
	shapes.Store(t, s)
	return s, nil
}

// shapeOf describes t. On a list or map, the enum and range tags apply to the elements.
func shapeOf(t reflect.Type, tag reflect.StructTag, depth int) (s *shape, err error) {
	if depth > maxParamsDepth {
		return nil, fmt.Errorf("%v contains itself", t)
	}
	s = &shape{}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return shapeOf(t.Elem(), tag, depth+1)
	case t == reflect.TypeFor[json.RawMessage]():
		s.kind = kindRaw
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		s.kind = kindText
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		s.kind = kindAny
	case t.Kind() == reflect.Bool:
		s.kind = kindBool
	case zero.CanInt() || zero.CanUint():
		s.kind = kindInteger
	case zero.CanFloat():
		s.kind = kindNumber
	case t.Kind() == reflect.String:
		s.kind = kindString
	case t.Kind() == reflect.Slice:
		s.kind = kindList
		s.elem, err = shapeOf(t.Elem(), tag, depth+1)
		return s, err
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		s.kind = kindMap
		s.elem, err = shapeOf(t.Elem(), tag, depth+1)
		return s, err
	case t.Kind() == reflect.Struct:
		s.kind = kindStruct
		err = s.addFields(t, nil, depth)
	default:
		err = fmt.Errorf("%v cannot be a parameter", t)
	}
	return s, cmp.Or(err, s.constrain(tag))
}

func (s *shape) constrain(tag reflect.StructTag) error {
	if values, ok := tag.Lookup("enum"); ok {
		if s.kind != kindString && s.kind != kindText {
			return fmt.Errorf("enum:%q needs a string", values)
		}
		for value := range strings.SplitSeq(values, ",") {
			s.enum = append(s.enum, strings.TrimSpace(value))
		}
	}
	for name, bound := range map[string]**float64{"min": &s.min, "max": &s.max} {
		if text, ok := tag.Lookup(name); ok {
			value, err := strconv.ParseFloat(text, 64)
			if err != nil || (s.kind != kindInteger && s.kind != kindNumber) {
				return fmt.Errorf("%s:%q must be a number, on a number", name, text)
			}
			*bound = &value
		}
	}
	return nil
}

// addFields adds the fields of t, which is embedded at the given index.
func (s *shape) addFields(t reflect.Type, index []int, depth int) error {
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		inner, pointer := f.Type, f.Type.Kind() == reflect.Pointer
		if pointer {
			inner = inner.Elem()
		}
		at := append(slices.Clone(index), f.Index...)
		var err error
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			if depth > maxParamsDepth || pointer && !f.IsExported() {
				return fmt.Errorf("%v must be embedded by value", inner)
			}
			err = s.addFields(inner, at, depth+1)
		case f.IsExported():
			added := field{name: cmp.Or(name, f.Name), description: f.Tag.Get("jsonschema"), index: at}
			added.required = !pointer && !strings.Contains(options, "omitempty") && !strings.Contains(options, "omitzero")
			if added.shape, err = shapeOf(f.Type, f.Tag, depth+1); err == nil {
				err = s.addField(added)
			}
		}
		if err != nil && depth == 0 {
			return fmt.Errorf("field %s: %w", f.Name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// addField lets an outer field hide an embedded one, as Go does.
func (s *shape) addField(f field) error {
	switch at := s.find(f.name); {
	case at < 0:
		s.fields = append(s.fields, f)
	case len(f.index) < len(s.fields[at].index):
		s.fields[at] = f
	case len(f.index) == len(s.fields[at].index):
		return fmt.Errorf("two fields are named %s", f.name)
	}
	return nil
}

func (s *shape) find(name string) int {
	return slices.IndexFunc(s.fields, func(f field) bool { return f.name == name })
}

// schema keeps to what every model provider takes: one type for a field, and no
// references. Unknown keys are left for Decode to refuse, which explains more
// than a gateway's validator does.
func (s *shape) schema() *jsonschema.Schema {
	out := &jsonschema.Schema{Type: kinds[s.kind].schemaType}
	if s.min != nil {
		out.Minimum = new(*s.min)
	}
	if s.max != nil {
		out.Maximum = new(*s.max)
	}
	for _, value := range s.enum {
		out.Enum = append(out.Enum, value)
	}
	switch s.kind {
	case kindList:
		out.Items = s.elem.schema()
	case kindMap:
		out.AdditionalProperties = s.elem.schema()
	case kindStruct:
		out.Properties = map[string]*jsonschema.Schema{}
		for _, f := range s.fields {
			out.Properties[f.name] = f.shape.schema()
			out.Properties[f.name].Description = f.description
			out.PropertyOrder = append(out.PropertyOrder, f.name)
			if f.required {
				out.Required = append(out.Required, f.name)
			}
		}
	}
	return out
}
