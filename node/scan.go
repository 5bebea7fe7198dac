package node

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
	"unicode/utf8"
)

// These functions cut JSON that checkParams has passed into its parts, in place.
// json.Unmarshal cannot serve: it hides duplicate keys, and matches names in any case.

// checkParams refuses parameters that are too large, too deep or not JSON.
func checkParams(data []byte) error {
	if len(data) > maxParamsBytes {
		return paramsTooLarge()
	}
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return nil
	}
	if !json.Valid(data) {
		return Errorf(CodeInvalidParams, "the parameters are not JSON: %v", json.Unmarshal(data, new(any)))
	}
	if _, depth := measure(data); depth > maxParamsDepth {
		return Errorf(CodeInvalidParams, "the parameters are nested more than %d deep", maxParamsDepth)
	}
	return nil
}

func paramsTooLarge() error {
	return Errorf(CodeInvalidParams, "the parameters are larger than the limit of %d bytes", maxParamsBytes)
}

// measure returns the length and the nesting of the value that data starts with.
func measure(data []byte) (length, deepest int) {
	depth := 0
	for i := 0; i < len(data); i++ {
		c := data[i]
		switch {
		case c == '"':
			for i++; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case depth == 0 && (c == '}' || c == ']' || isSeparator(c)):
			return i, deepest
		case c == '}' || c == ']':
			depth--
		}
	}
	return len(data), deepest
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

// cut returns the first value in data, which is nil if there is none, and the rest.
func cut(data []byte) (value, rest []byte) {
	for len(data) > 0 && isSeparator(data[0]) {
		data = data[1:]
	}
	if len(data) == 0 {
		return nil, nil
	}
	length, _ := measure(data)
	return data[:length], data[length:]
}

// members yields an object's keys and values.
func members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var value []byte
		for key, rest := cut(object[1 : len(object)-1]); key != nil; key, rest = cut(rest) {
			if value, rest = cut(rest); !yield(unquote(key), value) {
				return
			}
		}
	}
}

// unquote returns the text of a string, or any other value as it is written.
func unquote(value []byte) string {
	switch {
	case value[0] != '"':
		return string(value)
	case bytes.IndexByte(value, '\\') < 0 && utf8.Valid(value):
		return string(value[1 : len(value)-1])
	}
	var text string
	_ = json.Unmarshal(value, &text) // already known to be a string
	return text
}

func isNull(value []byte) bool { return value[0] == 'n' }

// quote repeats a caller's text in an error.
func quote(text string) string { return strconv.Quote(printable(text, maxQuoted)) }
