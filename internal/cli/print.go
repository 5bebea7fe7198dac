package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"
)

// print shows a reply: as it is with --json, and otherwise a field to a line.
func (a *app) print(reply json.RawMessage) error {
	if a.json {
		return a.printJSON(reply)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, field := range members(reply) {
		name, lines := field.name, []member{field}
		if field.value[0] == '[' && bytes.ContainsAny(field.value, "{ ") {
			lines = members(field.value)
		}
		for _, line := range lines {
			if text := inline(line.value); name != "success" && text != "" {
				fmt.Fprintf(table, "%s\t%s\n", name, text)
				name = ""
			}
		}
	}
	return table.Flush()
}

type member struct {
	name  string
	value json.RawMessage
}

// members returns the fields of a JSON object in their order, or a list's items.
func members(whole json.RawMessage) (all []member) {
	decoder := json.NewDecoder(bytes.NewReader(whole))
	opening, _ := decoder.Token()
	for decoder.More() {
		var m member
		if opening == json.Delim('{') {
			name, _ := decoder.Token()
			m.name = fmt.Sprint(name)
		}
		if decoder.Decode(&m.value) != nil {
			break
		}
		all = append(all, m)
	}
	return all
}

// inline writes a JSON value on one line, such as x=200 y=0 z=80.
func inline(value json.RawMessage) string {
	if value[0] != '{' && value[0] != '[' {
		var plain any
		_ = json.Unmarshal(value, &plain)
		if text, ok := plain.(string); ok {
			return oneLine(text)
		}
		return strings.Replace(string(value), "null", "none", 1)
	}
	var parts []string
	for _, m := range members(value) {
		text := inline(m.value)
		if m.value[0] == '{' || m.value[0] == '[' {
			text = "(" + text + ")"
		}
		if m.name != "" {
			text = oneLine(m.name) + "=" + text
		}
		parts = append(parts, text)
	}
	if value[0] == '[' {
		return strings.Join(parts, ", ")
	}
	return strings.Join(parts, " ")
}

func oneLine(text string) string { return strings.ReplaceAll(printable(text), "\n", " ") }

// printable keeps a caller's text from acting on the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}
