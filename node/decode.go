package node

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Decode reads a call's parameters into the struct P, whose tags are those of [Typed].
//
// It takes what a model plainly means: "120" for 120, "true" for true, "Grab" for
// the enum value grab, an object or list written inside a string, null for an
// optional field, and no parameters for {}. It refuses the rest with an [*Error] of
// code INVALID_PARAMS that names the field. The limits are 1 MiB, 32 levels,
// and 4096 entries in a list or a map.
func Decode[P any](params json.RawMessage) (P, error) {
	var p, zero P
	s, err := paramsShape(reflect.TypeFor[P]())
	if err != nil {
		return zero, err
	}
	if err := checkParams(params); err != nil {
		return zero, err
	}
	data := bytes.TrimSpace(params)
	if len(data) == 0 || isNull(data) {
		data = []byte("{}")
	}
	if f := s.decode(data, reflect.ValueOf(&p).Elem()); f != nil {
		return zero, &Error{Code: CodeInvalidParams, Message: f.String()}
	}
	return p, nil
}

// fault is a value that was refused. Its path is built only on the way back
// out, so that good input pays nothing for it.
type fault struct{ path, problem string }

func faultf(format string, args ...any) *fault { return &fault{problem: fmt.Sprintf(format, args...)} }

func (f *fault) under(key string) *fault {
	f.path = "." + printable(key, maxQuoted) + f.path
	return f
}

func (f *fault) String() string {
	if f.path == "" {
		return "the parameters " + f.problem
	}
	return strings.TrimPrefix(f.path, ".") + " " + f.problem
}

// wanted says what s accepts.
func (s *shape) wanted() string {
	noun := kinds[s.kind].noun
	switch {
	case s.enum != nil:
		return "one of " + strings.Join(s.enum, ", ")
	case s.min != nil && s.max != nil:
		return fmt.Sprintf("%s from %g to %g", noun, *s.min, *s.max)
	case s.min != nil:
		return fmt.Sprintf("%s of at least %g", noun, *s.min)
	case s.max != nil:
		return fmt.Sprintf("%s of at most %g", noun, *s.max)
	}
	return noun
}

func (s *shape) mismatch(data []byte) *fault {
	return faultf("must be %s, not %s", s.wanted(), printable(string(data), maxQuoted))
}

// deref follows pointers, making what they point to.
func deref(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	return v
}

func (s *shape) decode(data []byte, v reflect.Value) *fault {
	v = deref(v)
	switch s.kind {
	case kindAny:
		if json.Unmarshal(data, v.Addr().Interface()) != nil {
			return faultf("holds a number that is too large")
		}
		return nil
	case kindList, kindMap, kindStruct, kindRaw:
		return s.decodeComposite(data, v)
	}
	if data[0] == '{' || data[0] == '[' || isNull(data) {
		return s.mismatch(data)
	}
	var ok bool
	text := unquote(data)
	switch s.kind {
	case kindBool:
		text = strings.ToLower(strings.TrimSpace(text))
		ok = text == "true" || text == "false"
		v.SetBool(text == "true")
	case kindInteger, kindNumber:
		ok = s.setNumber(strings.TrimSpace(text), v)
	default:
		if text, ok = s.choose(text); !ok {
			break
		}
		if s.kind == kindString {
			v.SetString(text)
		} else if err := v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
			return faultf("cannot be %s: %s", quote(text), printable(err.Error(), 4*maxQuoted))
		}
	}
	if !ok {
		return s.mismatch(data)
	}
	return nil
}

// choose returns the enum value that text names, in any case.
func (s *shape) choose(text string) (string, bool) {
	if s.enum == nil || slices.Contains(s.enum, text) {
		return text, true
	}
	for _, value := range s.enum {
		if strings.EqualFold(value, strings.TrimSpace(text)) {
			return value, true
		}
	}
	return "", false
}

func (s *shape) setNumber(text string, v reflect.Value) bool {
	// ParseFloat alone would also take NaN, Inf, hexadecimal and 1_000.
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.ContainsAny(text, "nNxX_") || (s.min != nil && x < *s.min) || (s.max != nil && x > *s.max) {
		return false
	}
	if s.kind == kindNumber {
		v.SetFloat(x)
		return !v.OverflowFloat(x)
	}
	// Take 50.0 and 1e2, while a float still holds every whole number.
	if x == math.Trunc(x) && math.Abs(x) < 1<<53 {
		text = strconv.FormatInt(int64(x), 10)
	}
	if v.CanInt() {
		i, err := strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(i)
		return err == nil
	}
	u, err := strconv.ParseUint(text, 10, v.Type().Bits())
	v.SetUint(u)
	return err == nil
}

func (s *shape) decodeComposite(written []byte, v reflect.Value) *fault {
	data, opening := written, byte('{')
	if s.kind == kindList {
		opening = '['
	}
	if data[0] == '"' {
		if data = bytes.TrimSpace([]byte(unquote(data))); len(data) == 0 || checkParams(data) != nil {
			return s.mismatch(written)
		}
	}
	if data[0] != opening {
		return s.mismatch(written)
	}
	switch s.kind {
	case kindList:
		return s.decodeList(data, v)
	case kindMap:
		return s.decodeMap(data, v)
	case kindStruct:
		return s.decodeStruct(data, v)
	}
	v.SetBytes(bytes.Clone(data))
	return nil
}

func tooManyItems() *fault { return faultf("has more entries than the limit of %d", maxParamsItems) }

func (s *shape) decodeList(data []byte, v reflect.Value) *fault {
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	for item, rest := cut(data[1 : len(data)-1]); item != nil; item, rest = cut(rest) {
		i := v.Len()
		if i == maxParamsItems {
			return tooManyItems()
		}
		v.Grow(1)
		v.SetLen(i + 1)
		if f := s.elem.decode(item, v.Index(i)); f != nil {
			f.path = fmt.Sprintf("[%d]%s", i, f.path)
			return f
		}
	}
	return nil
}

func (s *shape) decodeMap(data []byte, v reflect.Value) *fault {
	v.Set(reflect.MakeMap(v.Type()))
	seen := map[string]bool{}
	for key, value := range members(data) {
		if seen[key] {
			return faultf("is given twice").under(key)
		}
		if seen[key] = true; len(seen) > maxParamsItems {
			return tooManyItems()
		}
		if isNull(value) {
			continue
		}
		elem := reflect.New(v.Type().Elem()).Elem()
		if f := s.elem.decode(value, elem); f != nil {
			return f.under(key)
		}
		v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), elem)
	}
	return nil
}

func (s *shape) decodeStruct(data []byte, v reflect.Value) *fault {
	seen := make([]struct{ named, set bool }, len(s.fields))
	for key, value := range members(data) {
		at := s.find(key)
		if at < 0 {
			return faultf("is not a known field; %s", s.knownFields()).under(quote(key))
		}
		if seen[at].named {
			return faultf("is given twice").under(key)
		}
		seen[at].named, seen[at].set = true, !isNull(value)
		if !seen[at].set {
			continue
		}
		target := v
		for _, i := range s.fields[at].index {
			target = deref(target).Field(i)
		}
		if f := s.fields[at].shape.decode(value, target); f != nil {
			return f.under(key)
		}
	}
	// Name everything that is missing, so that one more try is enough.
	var first *fault
	for i, f := range s.fields {
		switch {
		case !f.required || seen[i].set:
		case first == nil:
			first = faultf("is required: %s", f.summary()).under(f.name)
		default:
			first.problem += fmt.Sprintf("; so is %s: %s", f.name, f.summary())
		}
	}
	return first
}

func (f field) summary() string {
	if f.description == "" {
		return f.shape.wanted()
	}
	return fmt.Sprintf("%s (%s)", f.shape.wanted(), f.description)
}

func (s *shape) knownFields() string {
	if len(s.fields) == 0 {
		return "there are none"
	}
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = f.name
	}
	return "the fields are " + strings.Join(names, ", ")
}
