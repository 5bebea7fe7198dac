package node_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/robotnode/robotnode/node"
)

type point struct {
	X float64  `json:"x" jsonschema:"forward, mm"`
	Y *float64 `json:"y,omitempty"`
	Z float32  `json:"z,omitzero"`
}

type step struct {
	Command string          `json:"command"`
	Params  json.RawMessage `json:"params,omitempty"`
}

type move struct {
	point
	Action string             `json:"action,omitempty" enum:"grab,release"`
	Force  int                `json:"force,omitempty" min:"1" max:"100"`
	Count  uint8              `json:"count,omitempty"`
	Serial int64              `json:"serial,omitempty"`
	Dry    bool               `json:"dry,omitempty"`
	Joints map[string]float64 `json:"joints,omitempty"`
	Steps  []step             `json:"steps,omitempty"`
	At     time.Time          `json:"at,omitzero"`
	Hidden string             `json:"-"`
}

var accepted = map[string]string{
	`{"x":1}`: `{"x":1}`,
	` { "x" : " -1.5e2 " , "y" : "0" , "z":null } `:        `{"x":-150,"y":0}`,
	`{"\u0078":0,"action":" Grab","dry":"True"}`:           `{"x":0,"action":"grab","dry":true}`,
	`{"x":0,"force":50.0,"count":"2e2"}`:                   `{"x":0,"force":50,"count":200}`,
	`{"x":0,"serial":9007199254740993}`:                    `{"x":0,"serial":9007199254740993}`,
	`{"x":0,"joints":{"a":"1","b":null}}`:                  `{"x":0,"joints":{"a":1}}`,
	`{"x":0,"joints":"{\"a\": 2}"}`:                        `{"x":0,"joints":{"a":2}}`,
	`{"x":0,"at":"2026-01-02T03:04:05Z"}`:                  `{"x":0,"at":"2026-01-02T03:04:05Z"}`,
	`{"x":0,"steps":[{"command":7,"params":{"a":"}\""}}]}`: `{"x":0,"steps":[{"command":"7","params":{"a":"}\""}}]}`,
}

var refused = map[string]string{
	``:                               "x is required: a number (forward, mm)",
	`null`:                           "x is required",
	`{"x":null}`:                     "x is required",
	`[1]`:                            "the parameters must be an object, not [1]",
	`{"x":NaN}`:                      "not JSON",
	`{"x":1} {}`:                     "not JSON",
	`{"x":"12cm"}`:                   `x must be a number, not "12cm"`,
	`{"x":"NaN"}`:                    "x must be a number",
	`{"x":"-Infinity"}`:              "x must be a number",
	`{"x":"0x1p4"}`:                  "x must be a number",
	`{"x":""}`:                       "x must be a number",
	`{"x":true}`:                     "x must be a number",
	`{"x":1e999}`:                    "x must be a number",
	`{"x":1,"z":1e39}`:               "z must be a number",
	`{"x":1,"x":2}`:                  "x is given twice",
	`{"x":1,"joints":{"a":1,"a":1}}`: "joints.a is given twice",
	`{"X":1}`:                        `"X" is not a known field; the fields are x, y, z, action, force, count, serial, dry, joints, steps, at`,
	`{"x":1,"Hidden":""}`:            "not a known field",
	`{"x":1,"action":"drop"}`:        `action must be one of grab, release, not "drop"`,
	`{"x":1,"force":0}`:              "force must be a whole number from 1 to 100, not 0",
	`{"x":1,"force":1.5}`:            "force must be a whole number",
	`{"x":1,"count":256}`:            "count must be a whole number",
	`{"x":1,"dry":1}`:                "dry must be true or false",
	`{"x":1,"at":"noon"}`:            `at cannot be "noon"`,
	`{"x":1,"steps":[null]}`:         "steps[0] must be an object",
	`{"x":1,"steps":[{"command":"a"},{"command":"b","params":3}]}`: "steps[1].params must be an object, not 3",
}

func TestDecode(t *testing.T) {
	for in, want := range accepted {
		m, err := node.Decode[move]([]byte(in))
		if got, _ := json.Marshal(m); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", in, got, err)
		}
	}
	for in, want := range refused {
		if _, err := node.Decode[move]([]byte(in)); codeOf(err) != node.CodeInvalidParams || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", in, err, want)
		}
	}
	_, err := node.Decode[struct{ A, B int }](nil)
	if want := "INVALID_PARAMS: A is required: a whole number; so is B: a whole number"; fmt.Sprint(err) != want {
		t.Error(err)
	}
	if _, err := node.Decode[move](fmt.Appendf(nil, `{%q:1}`, strings.Repeat("\n", 1e5))); len(err.Error()) > 300 {
		t.Errorf("an error of %d bytes", len(err.Error()))
	}
}

func TestListsAndMapsAreBounded(t *testing.T) {
	type params struct {
		List []int
		Map  map[string]int
	}
	for size, refused := range map[int]bool{4096: false, 4097: true} {
		full := map[string]int{}
		for i := range size {
			full[fmt.Sprint(i)] = i
		}
		for _, p := range []params{{make([]int, size), map[string]int{}}, {[]int{}, full}} {
			data, _ := json.Marshal(p)
			if _, err := node.Decode[params](data); (err != nil) != refused || refused && !strings.Contains(err.Error(), "limit of 4096") {
				t.Errorf("a list of %d and a map of %d: %v", len(p.List), len(p.Map), err)
			}
		}
	}
}

func schemaOf[P any]() *jsonschema.Schema {
	return node.Typed(node.Command{Name: "c"}, func(context.Context, node.Call, P) (int, error) { return 0, nil }).Schema
}

func TestSchema(t *testing.T) {
	got, _ := json.Marshal(schemaOf[move]())
	want := `{"type":"object","properties":{"x":{"type":"number","description":"forward, mm"},"y":{"type":"number"},"z":{"type":"number"},` +
		`"action":{"type":"string","enum":["grab","release"]},"force":{"type":"integer","minimum":1,"maximum":100},` +
		`"count":{"type":"integer"},"serial":{"type":"integer"},"dry":{"type":"boolean"},` +
		`"joints":{"type":"object","additionalProperties":{"type":"number"}},"steps":{"type":"array","items":` +
		`{"type":"object","properties":{"command":{"type":"string"},"params":{"type":"object"}},"required":["command"]}},` +
		`"at":{"type":"string"}},"required":["x"]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
	type hiding struct {
		point
		X *string `json:"x"`
	}
	if s := schemaOf[hiding](); s.Properties["x"].Type != "string" || s.Required != nil {
		t.Error("an outer field did not hide an embedded one")
	}
}

func TestUnusableParameterTypesPanic(t *testing.T) {
	type tree struct{ Left, Right *tree }
	type numbered struct {
		A int `enum:"1"`
	}
	for want, build := range map[string]func() *jsonschema.Schema{
		"must be a struct": schemaOf[int],
		"field C":          schemaOf[struct{ C chan int }],
		"contains itself":  schemaOf[tree],
		"needs a string":   schemaOf[numbered],
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("want %s, got %s", want, got)
				}
			}()
			build()
		}()
	}
}

func TestDecodeAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	text := func() (s string) {
		for range random.IntN(8) {
			s += string([]rune("a\"\\{}[]:, \n<é😀")[random.IntN(14)])
		}
		return s
	}
	for range 500 {
		want := move{
			point: point{random.NormFloat64() * 1e9, new(random.Float64()), random.Float32()},
			Force: 1 + random.IntN(100), Serial: -random.Int64(), Dry: random.IntN(2) == 0,
			Joints: map[string]float64{text(): 1, text(): random.Float64()}, Steps: []step{{Command: text()}, {Command: text()}},
		}
		data, _ := json.MarshalIndent(want, "", "\t")
		if got, err := node.Decode[move](data); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %+v, %v", data, got, err)
		}
	}
}

// Whatever is accepted must fit the schema, by another library's account.
func FuzzDecode(f *testing.F) {
	for _, seeds := range []map[string]string{accepted, refused} {
		for in := range seeds {
			f.Add([]byte(in))
		}
	}
	schema, err := schemaOf[move]().Resolve(nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		m, err := node.Decode[move](in)
		if err != nil {
			if codeOf(err) != node.CodeInvalidParams {
				t.Fatal(err)
			}
			return
		}
		// Go's time.Time parses a few dates that it will not write, and raw JSON may hold any number.
		m.At = time.Time{}
		for i := range m.Steps {
			if raw := m.Steps[i].Params; raw != nil && json.Valid(raw) && raw[0] == '{' {
				m.Steps[i].Params = nil
			}
		}
		var plain any
		data, err := json.Marshal(m)
		if err != nil || json.Unmarshal(data, &plain) != nil || schema.Validate(plain) != nil {
			t.Fatalf("%s was taken as %s: %v, %v", in, data, err, schema.Validate(plain))
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	params := []byte(`{"x":200,"y":0,"z":80,"action":"grab","force":50}`)
	b.Run("node", func(b *testing.B) {
		for b.Loop() {
			_, _ = node.Decode[move](params)
		}
	})
	b.Run("encoding-json", func(b *testing.B) {
		for b.Loop() {
			_ = json.Unmarshal(params, new(move))
		}
	})
}
