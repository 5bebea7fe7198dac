package kinematics

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxURDFBytes      = 8 << 20
	maxURDFDepth      = 64
	maxURDFParts      = 10_000 // links and joints
	maxURDFAttributes = 1000   // of one element
	maxURDFText       = 1024   // bytes in an attribute of a link or a joint
	maxURDFNumber     = 1e30   // exporters write "no limit" as 1e16
	xacroRemedy       = "this is a xacro template; expand it first, with: xacro arm.urdf.xacro > arm.urdf"
)

var xmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)

// urdfRobot is the part of a URDF that bears on kinematics, still as text.
type urdfRobot struct {
	links  []string
	joints []*urdfJoint
}

type urdfJoint struct {
	line          int
	Name, Type    string
	Parent, Child struct{ Link string }
	Origin        struct{ XYZ, RPY string }
	Axis          struct{ XYZ string }
	Limit         struct{ Lower, Upper, Velocity string }
	Mimic         *urdfMimic
}

type urdfMimic struct{ Joint, Multiplier, Offset string }

func (j *urdfJoint) fault(err error) error {
	return fmt.Errorf("line %d: joint %q: %w", j.line, j.Name, err)
}

// unit returns how many of our units make one of the file's, for j's travel.
func (j *urdfJoint) unit() float64 {
	if j.Type == "prismatic" {
		return millimetresPerMetre
	}
	return 1
}

// take notes an element that lies directly within the joint.
func (j *urdfJoint) take(e xml.StartElement) {
	switch e.Name.Local {
	case "parent":
		j.Parent.Link = attribute(e, "link")
	case "child":
		j.Child.Link = attribute(e, "link")
	case "origin":
		j.Origin.XYZ, j.Origin.RPY = attribute(e, "xyz"), attribute(e, "rpy")
	case "axis":
		j.Axis.XYZ = attribute(e, "xyz")
	case "limit":
		j.Limit.Lower, j.Limit.Upper, j.Limit.Velocity = attribute(e, "lower"), attribute(e, "upper"), attribute(e, "velocity")
	case "mimic":
		j.Mimic = &urdfMimic{attribute(e, "joint"), attribute(e, "multiplier"), attribute(e, "offset")}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

// newDecoder reads a whole file, in the encoding that its byte order mark gives,
// or else the one that it declares.
func newDecoder(r io.Reader) (*xml.Decoder, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxURDFBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxURDFBytes {
		return nil, fmt.Errorf("the URDF is over the limit of %d MiB", maxURDFBytes>>20)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return nil, err
	}
	// ROS takes comments such as <!------>, which XML forbids. Only their line
	// breaks are kept, so that errors give the right line.
	data = xmlComment.ReplaceAllFunc(data, func(comment []byte) []byte {
		return bytes.Repeat([]byte("\n"), bytes.Count(comment, []byte("\n")))
	})
	// The decoder gathers all of a tag's attributes before it returns any.
	for tag := range bytes.SplitSeq(data, []byte("<")) {
		if bytes.Count(tag, []byte("=")) > maxURDFAttributes {
			return nil, fmt.Errorf("the element %.40q is over the limit of %d attributes", tag, maxURDFAttributes)
		}
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(label string, rest io.Reader) (io.Reader, error) {
		if utf8.Valid(data) {
			return rest, nil // editors convert a file and leave its declaration
		}
		encoding, err := htmlindex.Get(label)
		if err != nil {
			return nil, errors.New("that encoding is unknown; save the file as UTF-8")
		}
		return encoding.NewDecoder().Reader(rest), nil
	}
	return decoder, nil
}

// readRobot picks the links and joints out of a URDF.
func readRobot(r io.Reader) (*urdfRobot, error) {
	decoder, err := newDecoder(r)
	if err != nil {
		return nil, err
	}
	var robot urdfRobot
	var joint *urdfJoint // the one that is open
	for depth := 0; ; {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil, errors.New("the file has no <robot> element, so it is not a URDF")
		} else if err != nil {
			return nil, fmt.Errorf("the URDF is not well-formed XML: %.300w", err)
		}
		switch e := token.(type) {
		case xml.EndElement:
			if depth--; depth == 0 {
				return &robot, nil
			} else if depth == 1 {
				joint = nil
			}
		case xml.StartElement:
			switch depth++; {
			case depth > maxURDFDepth:
				return nil, fmt.Errorf("line %d: elements are nested more than %d deep, which is the limit", line, maxURDFDepth)
			case len(robot.links)+len(robot.joints) > maxURDFParts:
				return nil, fmt.Errorf("line %d: there are more links and joints than the limit of %d", line, maxURDFParts)
			case (depth == 2 || joint != nil) && slices.ContainsFunc(e.Attr, func(a xml.Attr) bool { return len(a.Value) > maxURDFText }):
				return nil, fmt.Errorf("line %d: an attribute is longer than the limit of %d bytes", line, maxURDFText)
			case strings.Contains(e.Name.Space, "xacro") && (depth == 2 || joint != nil):
				return nil, fmt.Errorf("line %d: %s", line, xacroRemedy)
			case depth == 1 && e.Name.Local != "robot":
				return nil, fmt.Errorf("line %d: the file starts with the element %.80q, where a URDF has <robot>", line, e.Name.Local)
			case depth == 2 && e.Name.Local == "link":
				name := attribute(e, "name")
				if name == "" {
					return nil, fmt.Errorf("line %d: a link has no name", line)
				}
				robot.links = append(robot.links, name)
			case depth == 2 && e.Name.Local == "joint":
				joint = &urdfJoint{line: line, Name: attribute(e, "name"), Type: attribute(e, "type")}
				robot.joints = append(robot.joints, joint)
			case depth == 3 && joint != nil:
				joint.take(e)
			}
		}
	}
}

// numberReader parses attributes, and keeps the first error.
type numberReader struct{ err error }

func (r *numberReader) number(what, text string, absent float64) float64 {
	values := []float64{absent}
	r.fill(values, what, text)
	return values[0]
}

func (r *numberReader) vec(what, text string, absent Vec) Vec {
	values := []float64{absent.X, absent.Y, absent.Z}
	r.fill(values, what, text)
	return Vec{values[0], values[1], values[2]}
}

func (r *numberReader) fill(values []float64, what, text string) {
	if text == "" || r.err != nil {
		return
	}
	fail := func(cause string) { r.err = fmt.Errorf("%s is %.80q: %s", what, text, cause) }
	switch fields := strings.Fields(text); {
	case strings.Contains(text, "${") || strings.Contains(text, "$("):
		fail(xacroRemedy)
	case strings.Contains(text, ","):
		fail("it has a comma; write decimals with a point, and put only spaces between numbers")
	case len(fields) != len(values):
		fail(fmt.Sprintf("it has %d numbers and needs %d", len(fields), len(values)))
	default:
		for i, field := range fields {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil || !(math.Abs(value) <= maxURDFNumber) {
				fail(fmt.Sprintf("%.80q is not a number within ±%g", field, maxURDFNumber))
				return
			}
			values[i] = value
		}
	}
}
