package armfile

// Version is the format's.
const Version = 1

// The format's limits.
const (
	maxBytes    = 256 << 10
	maxEntries  = 10_000 // keys, and items of lists
	maxText     = 1024   // bytes in a name or a path
	maxNumber   = 1e8
	maxKeepOuts = 200
	maxLinkages = 32
)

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
