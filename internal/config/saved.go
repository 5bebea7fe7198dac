package config

import (
	"cmp"
	"path/filepath"

	"github.com/robotnode/robotnode/internal/store"
)

const savedVersion = 1

// Saved is what `robotnode setup` found out. It fills only the settings that the
// environment leaves empty.
type Saved struct {
	Version int `json:"version"`
	// Mock and real never mix, so each has its own answers.
	Mock    SavedHardware `json:"mock,omitzero"`
	Real    SavedHardware `json:"real,omitzero"`
	Gateway SavedGateway  `json:"gateway,omitzero"`
}

// SavedHardware is the arm and its wiring, written as their variables are.
type SavedHardware struct {
	Arm       string `json:"arm,omitempty"`
	ServoPort string `json:"servo_port,omitempty"`
	Sensors   string `json:"sensors,omitempty"`
}

// SavedGateway is a gateway, with the credential that is for it and no other.
type SavedGateway struct {
	URL         string `json:"url,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Token       string `json:"token,omitempty"`
	Password    string `json:"password,omitempty"`
	SetupCode   string `json:"setup_code,omitempty"`
}

// For returns the answers for one kind of hardware.
func (s *Saved) For(hardware string) *SavedHardware {
	if hardware == Real {
		return &s.Real
	}
	return &s.Mock
}

// SavedPath returns the file in which the answers are kept.
func (c *Config) SavedPath() string { return filepath.Join(c.StateDir, "settings.json") }

// LoadSaved reads the answers, if there are any.
func (c *Config) LoadSaved() (Saved, error) {
	s := Saved{Version: savedVersion}
	err := store.Load(c.SavedPath(), savedVersion, &s)
	return s, err
}

// Given returns completed settings as they were before [Config.Complete]: with
// only what the environment or the program set.
func (c *Config) Given() Config { return *c.given }

// With returns what completed settings would be if s had been saved.
func (c *Config) With(s Saved) (Config, error) {
	other := c.Given()
	err := other.complete(func() (Saved, error) { return s, nil })
	return other, err
}

func (c *Config) fill(s Saved) {
	h := s.For(c.Hardware)
	c.Arm, c.ServoPort, c.Sensors = cmp.Or(c.Arm, h.Arm), cmp.Or(c.ServoPort, h.ServoPort), cmp.Or(c.Sensors, h.Sensors)

	g, n := s.Gateway, &c.Node
	// A setup code names its own gateway, and a secret must not go to another.
	if n.SetupCode != "" || n.URL != "" && n.URL != g.URL {
		return
	}
	n.URL, n.Fingerprint = g.URL, cmp.Or(n.Fingerprint, g.Fingerprint)
	if n.Token == "" && n.Password == "" {
		n.Token, n.Password, n.SetupCode = g.Token, g.Password, g.SetupCode
	}
}
