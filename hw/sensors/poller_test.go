package sensors_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/robotnode/robotnode/hw/sensors"
)

func volts(n float64) sensors.Values { return sensors.Values{"voltage": {Value: n, Unit: "V"}} }

func giving(values sensors.Values, err error) sensors.Sensor {
	return sensors.Func(func(context.Context) (sensors.Values, error) { return values, err })
}

func start(t *testing.T, named map[string]sensors.Sensor) *sensors.Poller {
	p := sensors.NewPoller(named)
	go p.Run(t.Context())
	return p
}

func after(d time.Duration, p *sensors.Poller) map[string]sensors.Reading {
	time.Sleep(d)
	synctest.Wait()
	return p.Readings()
}

func TestReadingsAsJSON(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, map[string]sensors.Sensor{"good": giving(volts(12.5), nil), "bad": giving(volts(0), errors.New("unplugged"))})
		got, _ := json.Marshal(after(40*time.Millisecond, p))
		if want := `{"bad":{"error":"unplugged"},"good":{"values":{"voltage":{"value":12.5,"unit":"V"}},"age_ms":40}}`; string(got) != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestFaultyDriversBecomeErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty := map[string]sensors.Sensor{
			"gave NaN":       giving(volts(math.NaN()), nil),
			"gave -Inf":      giving(volts(math.Inf(-1)), nil),
			"gave 0 values":  giving(nil, nil),
			"panicked: oops": sensors.Func(func(context.Context) (sensors.Values, error) { panic("oops") }),
		}
		readings := after(time.Second, start(t, faulty))
		for want := range faulty {
			if got := readings[want]; got.Values != nil || !strings.Contains(got.Error, want) {
				t.Errorf("got %+v, want %q", got, want)
			}
		}
	})
}

func TestHungSensorDelaysNoOtherAndComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int32
		release := make(chan struct{})
		p := start(t, map[string]sensors.Sensor{
			"good": giving(volts(5), nil),
			"hung": sensors.Func(func(context.Context) (sensors.Values, error) {
				n := reads.Add(1)
				if n == 2 {
					<-release
				}
				return volts(float64(n)), nil
			}),
		})
		readings := after(time.Minute, p)
		if hung := readings["hung"]; hung.Values != nil || !strings.Contains(hung.Error, "no reading for 1m0s") || reads.Load() != 2 {
			t.Errorf("hung: %+v after %d reads", hung, reads.Load())
		}
		if good := readings["good"]; good.AgeMS != 1 {
			t.Errorf("good: %+v", good)
		}
		close(release)
		if back := after(0, p)["hung"]; back.Values["voltage"].Value != 3 {
			t.Errorf("back: %+v", back)
		}
	})
}

func TestRunAbandonsAStuckRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		p := sensors.NewPoller(map[string]sensors.Sensor{"stuck": sensors.Func(func(context.Context) (sensors.Values, error) {
			<-release
			return volts(1), nil
		})})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		p.Run(ctx)
		if took, got := time.Since(began), p.Readings()["stuck"]; took != 1200*time.Millisecond || got.Error != "not read yet" {
			t.Errorf("%+v after %v", got, took)
		}
	})
}

type slowClone struct{ reads float64 }

func (*slowClone) Interval() time.Duration { return time.Minute }
func (*slowClone) Warnings() []string      { return []string{"a clone"} }
func (s *slowClone) Read(context.Context) (sensors.Values, error) {
	s.reads++
	return volts(s.reads), nil
}

func TestPaceAndWarnings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, map[string]sensors.Sensor{"imu": &slowClone{}})
		if got := after(90*time.Second, p)["imu"]; got.Values["voltage"].Value != 2 || got.AgeMS != 30_000 {
			t.Errorf("got %+v", got)
		}
		if got := strings.Join(p.Warnings(), ";"); got != "sensor imu: a clone" {
			t.Errorf("warnings %q", got)
		}
	})
}

func TestASlowSensorWithinTheLimitIsNeverHung(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, map[string]sensors.Sensor{"slow": sensors.Func(func(ctx context.Context) (sensors.Values, error) {
			select {
			case <-time.After(sensors.ReadLimit - 100*time.Millisecond):
			case <-ctx.Done():
			}
			return volts(1), nil
		})})
		time.Sleep(sensors.ReadLimit)
		for range 100 {
			if got := after(100*time.Millisecond, p)["slow"]; got.Error != "" {
				t.Fatal(got.Error)
			}
		}
	})
}

func TestAReadThatGivesUpAtTheLimitIsHung(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, map[string]sensors.Sensor{"hung": sensors.Func(func(ctx context.Context) (sensors.Values, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})})
		if got := after(3*time.Second, p)["hung"]; !strings.Contains(got.Error, "over 2s, so the sensor or its bus is hung") {
			t.Errorf("got %+v", got)
		}
	})
}
