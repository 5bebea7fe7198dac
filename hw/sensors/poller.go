package sensors

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	// DefaultInterval is how often a sensor is read, unless it is a [Pacer].
	DefaultInterval = 500 * time.Millisecond
	// ReadLimit is how long a read may take before its sensor counts as hung.
	ReadLimit = 2 * time.Second

	maxValues   = 64
	minInterval = 10 * time.Millisecond
	// A read that is stuck in the kernel cannot be ended, and must not hold up an exit.
	exitGrace = 200 * time.Millisecond
)

// Reading is the latest from one sensor: values with their age, or else an error.
type Reading struct {
	Values Values `json:"values,omitempty"`
	AgeMS  int64  `json:"age_ms,omitempty"` // at least 1 if there are values
	Error  string `json:"error,omitempty"`
}

// Poller reads each sensor on a goroutine of its own, and keeps the latest results.
type Poller struct {
	slots []*slot // by name
}

type slot struct {
	name     string
	sensor   Sensor
	interval time.Duration

	mu       sync.Mutex
	began    time.Time     // of the read that gave values or err; at first, of polling
	took     time.Duration // by that read
	values   Values
	err      error
	warnings []string
}

// NewPoller returns a poller of the named sensors. It reads none until [Poller.Run].
func NewPoller(named map[string]Sensor) *Poller {
	p := &Poller{}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		s := &slot{name: name, sensor: named[name], interval: DefaultInterval, began: time.Now(), err: errors.New("not read yet")}
		if pacer, ok := s.sensor.(Pacer); ok {
			s.interval = max(minInterval, pacer.Interval())
		}
		p.slots = append(p.slots, s)
	}
	return p
}

// Run polls until ctx ends. It then waits for the reads in progress, but abandons
// one that ignores its context for 200 ms.
func (p *Poller) Run(ctx context.Context) {
	ended := make(chan struct{}, len(p.slots))
	for _, s := range p.slots {
		go func() {
			s.run(ctx)
			ended <- struct{}{}
		}()
	}
	<-ctx.Done()
	grace := time.After(exitGrace)
	for range p.slots {
		select {
		case <-ended:
		case <-grace:
			return
		}
	}
}

// Readings returns the latest from every sensor, without waiting for any. Callers
// share each Values map, and must not change it.
func (p *Poller) Readings() map[string]Reading {
	readings := make(map[string]Reading, len(p.slots))
	now := time.Now()
	for _, s := range p.slots {
		readings[s.name] = s.reading(now)
	}
	return readings
}

// Warnings returns what the sensors have to tell the owner, each after its sensor's name.
func (p *Poller) Warnings() []string {
	var all []string
	for _, s := range p.slots {
		s.mu.Lock()
		for _, warning := range s.warnings {
			all = append(all, "sensor "+s.name+": "+warning)
		}
		s.mu.Unlock()
	}
	return all
}

func (s *slot) reading(now time.Time) Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	age := now.Sub(s.began)
	// The next read begins after the interval, or else as soon as a slow one ends.
	overdue := age > max(s.interval, min(s.took, ReadLimit))+ReadLimit
	switch {
	case overdue && s.err != nil:
		return Reading{Error: fmt.Sprintf("no reading for %v; before that: %v", age.Round(time.Second), s.err)}
	case overdue:
		return Reading{Error: fmt.Sprintf("no reading for %v: the sensor or its bus is hung", age.Round(time.Second))}
	case s.err != nil:
		return Reading{Error: s.err.Error()}
	}
	return Reading{Values: s.values, AgeMS: max(1, age.Milliseconds())}
}

func (s *slot) run(ctx context.Context) {
	ticker := time.NewTicker(s.interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		began := time.Now()
		values, warnings, err := s.read(ctx)
		s.mu.Lock()
		s.began, s.took, s.values, s.warnings, s.err = began, time.Since(began), values, warnings, err
		s.mu.Unlock()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (s *slot) read(ctx context.Context) (values Values, warnings []string, err error) {
	// Someone's driver for a thermometer must not take the arm's control loop down.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the driver panicked: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, ReadLimit)
	defer cancel()
	if values, err = s.sensor.Read(ctx); err == nil {
		err = check(values)
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("a read took over %v, so the sensor or its bus is hung: %w", ReadLimit, err)
	}
	if warner, ok := s.sensor.(Warner); ok {
		warnings = slices.Clone(warner.Warnings())
	}
	// A copy, since a driver may fill the same map again.
	return maps.Clone(values), warnings, err
}

// check refuses what would break, or swamp, the status that the values go into.
func check(values Values) error {
	if len(values) == 0 || len(values) > maxValues {
		return fmt.Errorf("the sensor gave %d values; it must give 1 to %d", len(values), maxValues)
	}
	for name, v := range values {
		if math.IsNaN(v.Value) || math.IsInf(v.Value, 0) {
			return fmt.Errorf("the sensor gave %v for %s", v.Value, name)
		}
	}
	return nil
}
