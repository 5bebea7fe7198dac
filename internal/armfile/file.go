package armfile

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The format's version, and its limits.
const (
	Version     = 1
	MaxBytes    = 256 << 10
	MaxKeepOuts = 200
	maxNumber   = 1e8
)

// Builtins names the arms that are built in.
var Builtins = []string{"so101", "so100", "mearm", "braccio"}

//go:embed arms
var embedded embed.FS

// File is an arm file as it is written. A field at its zero value was not given,
// so a pointer stands wherever zero is a value that can be meant.
type File struct {
	Version      int      `toml:"version,omitempty"`
	Name         string   `toml:"name,omitempty"`
	Extends      string   `toml:"extends,omitempty"`
	URDF         string   `toml:"urdf,omitempty"`
	Base         string   `toml:"base,omitempty"`
	Tip          string   `toml:"tip,omitempty"`
	Shapes       string   `toml:"shapes,omitempty"`
	TableZMM     *float64 `toml:"table_z_mm,omitempty"`
	LinkRadiusMM *float64 `toml:"link_radius_mm,omitempty"`
	MaxSpeedMMS  *float64 `toml:"max_speed_mm_s,omitempty"`
	RampMS       *float64 `toml:"ramp_ms,omitempty"`
	StaysPut     *bool    `toml:"stays_put,omitempty"`

	Servos   Servos        `toml:"servos,omitempty"`
	Joints   []JointEntry  `toml:"joints,omitempty"`
	Linkages []linkageFile `toml:"linkages,omitempty"`
	Tool     toolFile      `toml:"tool,omitempty"`
	Gripper  GripperEntry  `toml:"gripper,omitempty"`
	Poses    Poses         `toml:"poses,omitempty"`
	KeepOuts []keepOutFile `toml:"keep_out,omitempty"`
}

// The kinds of servo. An arm with none has mock servos or a program's own.
const (
	Feetech = "feetech"
	PCA9685 = "pca9685"
)

// Servos says what drives the arm.
type Servos struct {
	Kind         string  `toml:"kind,omitempty"`
	Address      uint16  `toml:"address,omitempty"`
	OscillatorHz float64 `toml:"oscillator_hz,omitempty"`
	OEPin        string  `toml:"oe_pin,omitempty"`
}

// Wiring says which servo turns a joint, and how.
type Wiring struct {
	ID          *int        `toml:"id,omitempty"`
	Reverse     *bool       `toml:"reverse,omitempty"`
	OffsetDeg   *float64    `toml:"offset_deg,omitempty"`
	Channel     *int        `toml:"channel,omitempty"`
	PointsDegUS [][]float64 `toml:"points_deg_us,omitempty"`
	MinUS       *float64    `toml:"min_us,omitempty"`
	MaxUS       *float64    `toml:"max_us,omitempty"`
}

// JointEntry is a joint, or changes to the inherited joint of the same name.
type JointEntry struct {
	Name            string    `toml:"name"`
	Link            string    `toml:"link,omitempty"`
	Type            string    `toml:"type,omitempty"`
	XYZMM           []float64 `toml:"xyz_mm,omitempty"`
	RPYDeg          []float64 `toml:"rpy_deg,omitempty"`
	RPYRad          []float64 `toml:"rpy_rad,omitempty"`
	Axis            []float64 `toml:"axis,omitempty"`
	Mimic           string    `toml:"mimic,omitempty"`
	MimicMultiplier *float64  `toml:"mimic_multiplier,omitempty"`
	MinDeg          *float64  `toml:"min_deg,omitempty"`
	MaxDeg          *float64  `toml:"max_deg,omitempty"`
	SpeedDegS       *float64  `toml:"speed_deg_s,omitempty"`
	MinMM           *float64  `toml:"min_mm,omitempty"`
	MaxMM           *float64  `toml:"max_mm,omitempty"`
	SpeedMMS        *float64  `toml:"speed_mm_s,omitempty"`
	Wiring
}

type linkageFile struct {
	Name    string             `toml:"name"`
	Weights map[string]float64 `toml:"weights"`
	MinDeg  *float64           `toml:"min_deg"`
	MaxDeg  *float64           `toml:"max_deg"`
}

type toolFile struct {
	Name         string    `toml:"name,omitempty"`
	OffsetMM     []float64 `toml:"offset_mm,omitempty"`
	RadiusMM     *float64  `toml:"radius_mm,omitempty"`
	TouchesTable *bool     `toml:"touches_table,omitempty"`
}

// GripperEntry describes the gripper.
type GripperEntry struct {
	Kind        string      `toml:"kind,omitempty"`
	GapsDegMM   [][]float64 `toml:"gaps_deg_mm,omitempty"`
	OpenMM      *float64    `toml:"open_mm,omitempty"`
	FixedFinger *bool       `toml:"fixed_finger,omitempty"`
	HingeXYZMM  []float64   `toml:"hinge_xyz_mm,omitempty"`
	HingeRPYRad []float64   `toml:"hinge_rpy_rad,omitempty"`
	Pin         string      `toml:"pin,omitempty"`
	ActiveLow   *bool       `toml:"active_low,omitempty"`
	Wiring
}

// Poses holds the built-in poses, each with a number for every driven joint.
type Poses struct {
	Ready  []float64 `toml:"ready,omitempty"`
	Rest   []float64 `toml:"rest,omitempty"`
	Clear  []float64 `toml:"clear,omitempty"`
	Parked []float64 `toml:"parked,omitempty"`
}

type keepOutFile struct {
	Name  string    `toml:"name"`
	MinMM []float64 `toml:"min_mm"`
	MaxMM []float64 `toml:"max_mm"`
}

// read returns the file of a built-in arm or at a path, with what it extends.
func read(name string) (*File, error) {
	source, err := open(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	f, err := decode(source)
	if err != nil {
		return nil, err
	}
	if f.URDF != "" && !filepath.IsAbs(f.URDF) {
		f.URDF = filepath.Join(filepath.Dir(name), f.URDF)
	}
	if f.Extends == "" {
		return f, nil
	}
	parent, known := builtin(f.Extends)
	if !known || f.URDF != "" {
		return nil, fmt.Errorf("extends = %q: it must be one of %s, and cannot go with urdf", f.Extends, strings.Join(Builtins, ", "))
	}
	base, err := read(parent)
	if err != nil {
		return nil, err
	}
	return base, base.extend(f)
}

// builtin returns the built-in arm that a name such as "SO-101" stands for.
func builtin(name string) (string, bool) {
	name = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(name), "-", ""))
	return name, slices.Contains(Builtins, name)
}

func open(name string) (fs.File, error) {
	if name, ok := builtin(name); ok {
		return embedded.Open("arms/" + name + ".toml")
	}
	if strings.EqualFold(filepath.Ext(name), ".urdf") {
		return nil, errors.New(`a URDF needs an arm file that names it: urdf = "...", base = "...", tip = "..."`)
	}
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no such file, and not a built-in arm (%s)", strings.Join(Builtins, ", "))
	}
	return file, err
}

func decode(source io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", MaxBytes>>10)
	}
	var f File
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&f)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("line %d: unknown key %q; docs/arm-files.md lists the keys", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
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

// extend lays child over f. Joints are matched by name; keep-outs and linkages
// are added, so that no guard of the parent's is lost.
func (f *File) extend(child *File) error {
	joints := f.Joints
	for _, change := range child.Joints {
		i := slices.IndexFunc(joints, func(j JointEntry) bool { return j.Name == change.Name })
		if i < 0 {
			var names []string
			for _, j := range joints {
				names = append(names, j.Name)
			}
			return fmt.Errorf("joint %q: %s has only %s", change.Name, f.Name, strings.Join(names, ", "))
		}
		if change.RPYDeg != nil || change.RPYRad != nil {
			joints[i].RPYDeg, joints[i].RPYRad = nil, nil
		}
		overlay(reflect.ValueOf(&joints[i]).Elem(), reflect.ValueOf(change))
	}
	child.Joints = joints
	child.Linkages = append(f.Linkages, child.Linkages...)
	child.KeepOuts = append(f.KeepOuts, child.KeepOuts...)
	overlay(reflect.ValueOf(f).Elem(), reflect.ValueOf(*child))
	return nil
}

// overlay copies every field that was given.
func overlay(onto, given reflect.Value) {
	for i := range given.NumField() {
		if field := given.Field(i); field.Kind() == reflect.Struct {
			overlay(onto.Field(i), field)
		} else if !field.IsZero() {
			onto.Field(i).Set(field)
		}
	}
}
