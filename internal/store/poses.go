package store

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	posesVersion = 1
	maxPoses     = 2000
)

// Pose is a remembered pose, by joint name.
type Pose struct {
	JointsDeg map[string]float64 `json:"joints_deg"`
	// Raw is the same in the servos' own units, which outlast a recalibration.
	Raw map[string]float64 `json:"raw,omitempty"`
}

type posesRecord struct {
	Version int             `json:"version"`
	Poses   map[string]Pose `json:"poses"`
}

// Poses is the file of remembered poses. Reading never waits for the disk.
type Poses struct {
	path    string
	writing sync.Mutex
	poses   atomic.Pointer[map[string]Pose]
}

// OpenPoses reads the file at path, if there is one.
func OpenPoses(path string) (*Poses, error) {
	var record posesRecord
	if err := Load(path, posesVersion, &record); err != nil {
		return nil, err
	}
	if len(record.Poses) > maxPoses {
		return nil, fmt.Errorf("%s has %d poses, and the limit is %d: delete some from it", path, len(record.Poses), maxPoses)
	}
	p := &Poses{path: path}
	p.poses.Store(&record.Poses)
	return p, nil
}

// Get returns a pose, which the caller must not change.
func (p *Poses) Get(name string) (Pose, bool) {
	pose, ok := (*p.poses.Load())[name]
	return pose, ok
}

// Names lists the poses in order.
func (p *Poses) Names() []string { return slices.Sorted(maps.Keys(*p.poses.Load())) }

// ErrTooManyPoses is returned by Set when there is no room for another.
var ErrTooManyPoses = fmt.Errorf("%d poses are remembered, which is the limit; forget one first", maxPoses)

// Set stores a pose, or forgets it if pose is nil. On an error nothing changes.
func (p *Poses) Set(name string, pose *Pose) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	poses := map[string]Pose{}
	maps.Copy(poses, *p.poses.Load())
	if delete(poses, name); pose != nil {
		poses[name] = *pose
	}
	if len(poses) > maxPoses {
		return ErrTooManyPoses
	}
	if err := Save(p.path, posesRecord{posesVersion, poses}); err != nil {
		return err
	}
	p.poses.Store(&poses)
	return nil
}
