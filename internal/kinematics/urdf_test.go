package kinematics

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const sampleURDF = `<?xml version="1.0" encoding="utf-8"?>
<robot name="sample" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <link name="base"/><link name="a"/><link name="b"/><link name="c"/><link name="d"/><link name="tête"/>
  <joint name="turn" type="continuous"><parent link="base"/><child link="a"/>
    <origin xyz=" 0 0
      1e-1 "/><axis xyz="0 0 -2"/></joint>
  <joint name="tip" type="fixed"><parent link="d"/><child link="tête"/><axis xyz="0 0 0"/></joint>
  <joint name="slide" type="prismatic"><parent link="a"/><child link="b"/>
    <limit lower="-0.25" upper="0.5" velocity="0.125"/></joint>
  <joint name="gear" type="revolute"><parent link="b"/><child link="c"/>
    <mimic joint="slide" multiplier="2" offset="0.5"/></joint>
  <joint name="rack" type="prismatic"><parent link="c"/><child link="d"/><mimic joint="gear" multiplier="-0.5"/></joint>
  <transmission><joint name="turn"/></transmission>
</robot>
`

func TestReadURDF(t *testing.T) {
	want := []Link{
		{Name: "a", Joint: "turn", Kind: Revolute, Origin: Frame{Upright, Vec{Z: 100}}, Axis: Vec{Z: -2}, Min: math.Inf(-1), Max: math.Inf(1)},
		{Name: "b", Joint: "slide", Kind: Prismatic, Origin: Identity, Axis: Upright.X, Min: -250, Max: 500, Speed: 125},
		{Name: "c", Joint: "gear", Kind: Revolute, Origin: Identity, Axis: Upright.X, Mimic: &Mimic{"slide", 0.002, 0.5}},
		{Name: "d", Joint: "rack", Kind: Prismatic, Origin: Identity, Axis: Upright.X, Mimic: &Mimic{"slide", -1, -250}},
		{Name: "tête", Joint: "tip", Origin: Identity},
	}
	saved := func(declared string, as encoding.Encoding) string {
		text, err := as.NewEncoder().String(strings.Replace(sampleURDF, "utf-8", declared, 1))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"plain":             sampleURDF,
		"CRLF":              strings.ReplaceAll(sampleURDF, "\n", "\r\n"),
		"blank first line":  "\n" + sampleURDF,
		"ruled comment":     strings.Replace(sampleURDF, "<link", "<!---- 90\xb0 -- <joint> -----><link", 1),
		"BOM":               saved("UTF-8", unicode.UTF8BOM),
		"UTF-16 LE":         saved("UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16 BE":         saved("utf-8", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"Latin-1":           saved("ISO-8859-1", charmap.ISO8859_1),
		"stale declaration": saved("UTF-16", unicode.UTF8),
	} {
		if got, err := ReadURDF(strings.NewReader(text), "", ""); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	if got, err := ReadURDF(strings.NewReader(sampleURDF), "a", "c"); err != nil || !reflect.DeepEqual(got, want[1:3]) {
		t.Errorf("from a to c: got %v, %v", got, err)
	}
}

var badURDFs = []struct{ old, with, base, tip, want string }{
	{old: sampleURDF, want: "no <robot> element"},
	{old: sampleURDF, with: "<sdf/>", want: `element "sdf"`},
	{old: sampleURDF, with: "<robot/>", want: "no links"},
	{old: "</robot>", want: "line 15: unexpected EOF"},
	{old: "<transmission>", with: `<xacro:arm/><transmission>`, want: "line 13: this is a xacro template"},
	{old: `upper="0.5"`, with: `upper="${pi/2}"`, want: `line 8: joint "slide": limit upper is "${pi/2}": this is a xacro`},
	{old: `upper="0.5"`, with: `upper="0,5"`, want: `line 8: joint "slide": limit upper is "0,5": it has a comma`},
	{old: `upper="0.5"`, with: `upper="NaN"`, want: "not a number"},
	{old: `upper="0.5"`, with: `upper="-1"`, want: "lower below upper"},
	{old: "0 0 -2", with: "0 1", want: "has 2 numbers and needs 3"},
	{old: "0 0 -2", with: "0 0 0", want: `joint "turn": its axis has no direction`},
	{old: "continuous", with: "floating", want: `line 4: joint "turn": its type is "floating"`},
	{old: `<parent link="base"/>`, with: `<parent link="c"/>`, want: "part of a loop"},
	{old: `<child link="tête"/>`, with: `<child link="a"/>`, want: `line 7: joint "tip": it closes a loop`},
	{old: `<child link="tête"/>`, with: `<child link="z"/>`, want: `joint "tip": there is no link "z"`},
	{old: `<child link="tête"/>`, want: "needs both"},
	{old: `name="tip"`, with: `name="turn"`, want: "already used on line 4"},
	{old: `joint="slide"`, with: `joint="rack"`, want: "mimic joints form a loop"},
	{old: `joint="slide"`, with: `joint="z"`, want: `mimics "z"`},
	{old: `<parent link="d"/>`, with: `<parent link="a"/>`, want: `set tip to one of "tête", "d"`},
	{old: `<link name="a"/>`, with: `<link name="a"/><link name="z"/>`, want: `set base to one of "base", "z"`},
	{old: "<transmission>", with: strings.Repeat("<a>", maxURDFDepth), want: "nested more than 64"},
	{tip: "z", want: `there is no link "z"; the links are "base", "a"`},
	{base: "c", tip: "a", want: "does not hang from"},
	{base: "a", tip: "a", want: "both base and tip"},
}

func TestReadURDFErrors(t *testing.T) {
	for _, bad := range badURDFs {
		_, err := ReadURDF(strings.NewReader(strings.Replace(sampleURDF, bad.old, bad.with, 1)), bad.base, bad.tip)
		if err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("got %v, want %s", err, bad.want)
		}
	}
	for want, more := range map[string]string{
		"limit of 8 MiB":           strings.Repeat(" ", maxURDFBytes),
		"limit of 10000":           strings.Repeat("<joint/>", maxURDFParts),
		"limit of 1000 attributes": "<a " + strings.Repeat(`a=""`, maxURDFAttributes+1) + "/>",
		"limit of 1024 bytes":      `<link name="` + strings.Repeat("n", maxURDFText+1) + `"/>`,
	} {
		if _, err := ReadURDF(strings.NewReader(strings.Replace(sampleURDF, "<link", more+"<link", 1)), "", ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzReadURDF(f *testing.F) {
	f.Add(sampleURDF, "", "")
	for _, bad := range badURDFs {
		f.Add(strings.Replace(sampleURDF, bad.old, bad.with, 1), bad.base, bad.tip)
	}
	f.Fuzz(func(t *testing.T, text, base, tip string) {
		links, err := ReadURDF(strings.NewReader(text), base, tip)
		if err != nil {
			return
		}
		c, err := NewChain(links)
		if err != nil {
			return
		}
		goal := positionOf(c, c.clamp(Joints{1, 1, 1}))
		if q, ok := c.Solve(goal, Joints{}, nil); ok && !c.Within(q) {
			t.Errorf("%v is outside the limits of %v", q, links)
		}
	})
}

// A maker's URDF has about 16 KiB, most of it shapes and comments.
func BenchmarkReadURDF(b *testing.B) {
	const part = `<!-- A part -->
<link name="part%d"><visual><origin xyz="0.1 0.2 0.3" rpy="0 1.5708 0"/><geometry><mesh filename="assets/part.stl"/></geometry></visual></link>
<joint name="mount%[1]d" type="fixed"><parent link="a"/><child link="part%[1]d"/></joint>
`
	for _, size := range []int{16 << 10, 160 << 10} {
		b.Run(fmt.Sprint(size>>10, " KiB"), func(b *testing.B) {
			text := strings.TrimSuffix(sampleURDF, "</robot>\n")
			for i := 0; len(text) < size; i++ {
				text += fmt.Sprintf(part, i)
			}
			text += "</robot>"
			b.ReportAllocs()
			for b.Loop() {
				if _, err := ReadURDF(strings.NewReader(text), "base", "tête"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
