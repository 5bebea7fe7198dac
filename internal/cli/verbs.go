package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node"
)

// maxListBytes is the largest file that a list is read from.
const maxListBytes = 256 << 10

// verb is a command of the table on the command line. It has a flag for each
// parameter, and leaves the checking of their values to the command.
type verb struct {
	name, help string
	command    node.Command
	// forms lists the parameters that may be given as plain arguments.
	forms [][]string
	fixed map[string]any

	flags  []string
	values reflect.Value
}

func tableVerbs() (verbs []*verb) {
	place := [][]string{{"x", "y", "z"}, {"pose"}}
	forms := map[string][][]string{
		command.Move: place, command.Pick: place, command.Place: place, command.Remember: {{"name"}}, command.Sequence: {{"steps"}},
	}
	for _, c := range command.Declared() {
		name, ours := strings.CutPrefix(c.Name, "robot.")
		// A verb with more to do than one call is in the grammar.
		if _, own := reflect.TypeFor[grammar]().FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) }); own || !ours {
			continue
		}
		if c.Name != command.Grab {
			verbs = append(verbs, &verb{name: name, help: c.Label, command: c, forms: forms[c.Name]})
			continue
		}
		verbs = append(verbs,
			&verb{name: "grab", help: "Close the gripper", command: c, fixed: map[string]any{"action": "grab"}},
			&verb{name: "release", help: "Open the gripper", command: c, fixed: map[string]any{"action": "release"}})
	}
	return verbs
}

func (v *verb) usage() string {
	var forms []string
	for _, form := range v.forms {
		forms = append(forms, strings.ToUpper(strings.Join(form, " ")))
	}
	return strings.Join(forms, ", or ")
}

func (v *verb) declare() kong.Option {
	var fields []reflect.StructField
	for _, name := range v.command.Schema.PropertyOrder {
		if v.fixed[name] != nil {
			continue
		}
		property := v.command.Schema.Properties[name]
		field := reflect.StructField{Name: fmt.Sprint("F", len(fields)), Type: reflect.TypeFor[*string]()}
		placeholder := map[string]string{"number": "N", "object": "NAME=N,...", "array": "JSON"}[property.Type]
		if property.Type == "boolean" {
			field.Type = reflect.TypeFor[bool]()
		} else if placeholder == "" {
			placeholder = "TEXT"
		}
		// The choices are for completion only. kong's own enum would refuse "Line".
		field.Tag = reflect.StructTag(fmt.Sprintf("name:%q help:%q placeholder:%q choices:%q",
			strings.ReplaceAll(name, "_", "-"), property.Description, placeholder, strings.Trim(fmt.Sprint(property.Enum), "[]")))
		fields, v.flags = append(fields, field), append(v.flags, name)
	}
	if v.forms != nil {
		help := v.usage()
		if v.command.Name == command.Sequence {
			help += ": a JSON list, or a file that holds one"
		}
		fields = append(fields, reflect.StructField{Name: "Args", Type: reflect.TypeFor[[]string](), Tag: reflect.StructTag(fmt.Sprintf(`arg:"" optional:"" sep:"none" help:%q`, help))})
	}
	v.values = reflect.New(reflect.StructOf(fields)).Elem()
	return kong.DynamicCommand(v.name, v.help+".", "Use", v.values.Addr().Interface())
}

func (v *verb) run(a *app) error {
	given := map[string]string{}
	params := maps.Collect(maps.All(v.fixed))
	for i, name := range v.flags {
		if field := v.values.Field(i); field.Kind() == reflect.Bool && field.Bool() {
			params[name] = true
		} else if !field.IsZero() {
			given[name] = field.Elem().String()
		}
	}
	if v.forms != nil {
		args, _ := v.values.FieldByName("Args").Interface().([]string)
		form := slices.IndexFunc(v.forms, func(form []string) bool { return len(form) == len(args) })
		if form < 0 && len(args) > 0 {
			return misused("%s takes %s, and was given %d arguments", v.name, v.usage(), len(args))
		}
		for i, arg := range args {
			name := v.forms[form][i]
			if _, twice := given[name]; twice {
				return misused("%s is given twice", name)
			}
			given[name] = arg
		}
	}
	for name, text := range given {
		var err error
		if params[name], err = value(name, v.command.Schema.Properties[name].Type, strings.TrimSpace(text)); err != nil {
			return misused("%s: %w", name, err)
		}
	}
	return a.call(v.command.Name, params)
}

// value turns an argument into a parameter of a JSON type. The command itself reads
// a number, or JSON, that is written in a string.
func value(name, kind, text string) (any, error) {
	switch {
	case kind == "array" && !strings.HasPrefix(text, "["):
		list, err := readJSON(text, maxListBytes)
		// The file may have the list under its name, as a call's parameters do.
		var whole map[string]json.RawMessage
		if json.Unmarshal([]byte(list), &whole) == nil && len(whole) == 1 && whole[name] != nil {
			list = string(whole[name])
		}
		return list, err
	case kind == "object" && !json.Valid([]byte(text)):
		object := map[string]string{}
		for pair := range strings.SplitSeq(text, ",") {
			name, number, ok := strings.Cut(pair, "=")
			if !ok {
				return nil, fmt.Errorf("%q is not NAME=NUMBER", pair)
			}
			object[strings.TrimSpace(name)] = number
		}
		return object, nil
	}
	return text, nil
}
