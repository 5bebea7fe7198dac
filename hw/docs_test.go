// Package hw_test holds the pages on hardware to the code.
package hw_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"periph.io/x/conn/v3/gpio"

	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/hw/sensors/catalog"
)

const sensorsPage = "../docs/sensors.md"

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// find returns the first group of each match in a file, and fails if there is none.
func find(t *testing.T, path, pattern string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, path), -1) {
		found = append(found, match[1])
	}
	if found == nil {
		t.Fatalf("%s has nothing like %s", path, pattern)
	}
	return found
}

func unspaced(text string) string { return strings.Join(strings.Fields(text), "") }

func TestGoSnippetsAreCodeThatRuns(t *testing.T) {
	for page, source := range map[string]string{
		sensorsPage:               "sensors/example_test.go",
		"../docs/own-hardware.md": "../examples/own-hardware/main_test.go",
	} {
		for _, snippet := range find(t, page, "(?s)```go\n(.*?)```") {
			if !strings.Contains(unspaced(read(t, source)), unspaced(snippet)) {
				t.Errorf("%s has code that %s lacks:\n%s", page, source, snippet)
			}
		}
	}
}

// open returns a list's sensors, on a board that has their chips.
func open(t *testing.T, b *mock.Board, list string) map[string]sensors.Sensor {
	t.Helper()
	specs, err := catalog.Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range specs {
		if chip, ok := mock.NewSensorChip(spec.Chip); ok {
			b.Bus(spec.Bus).Attach(spec.Addr, chip)
		}
	}
	set, err := catalog.Open(b, specs, catalog.Wiring{})
	if err != nil {
		t.Fatal(err)
	}
	return set.Sensors
}

func TestEveryListOfSensorsReads(t *testing.T) {
	lists := append(find(t, sensorsPage, `ROBOT_SENSORS='(.*)'`), find(t, sensorsPage, "`(\\w+(?:@0x\\w+|=\\w+[@:][^`]+))`")...)
	for _, list := range lists {
		synctest.Test(t, func(t *testing.T) {
			b := mock.NewBoard()
			b.Sysfs().Set("bus/iio/devices/iio:device0/name", "bme280")
			b.Sysfs().Set("bus/iio/devices/iio:device0/in_temp_input", "21500")
			for name, s := range open(t, b, list) {
				if values, err := s.Read(t.Context()); len(values) == 0 || err != nil {
					t.Errorf("%s in %s gave %v, %v", name, list, values, err)
				}
			}
		})
	}
	if !strings.Contains(read(t, sensorsPage), "`"+mock.DefaultSensors+"`") {
		t.Errorf("the page lacks the mock's own list, %s", mock.DefaultSensors)
	}
}

func TestTheFirstListGivesTheStatusShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, near := mock.NewBoard(), mock.NewVL53L0X()
		poller := sensors.NewPoller(open(t, b, find(t, sensorsPage, `ROBOT_SENSORS='(.*)'`)[0]))
		near.Set(10)
		b.Bus("1").Attach(0x29, near)
		b.Pin("23").Drive(gpio.Low)
		go poller.Run(t.Context())
		time.Sleep(time.Second + 40*time.Millisecond)
		synctest.Wait()
		readings := poller.Readings()
		got, _ := json.Marshal(map[string]sensors.Reading{"lid": readings["lid"], "range": readings["range"]})
		if want := find(t, sensorsPage, "(?s)```json\n\"sensors\":(.*?)```")[0]; unspaced(string(got)) != unspaced(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestTheTableHasEachChipsAddressDefaultsAndPace(t *testing.T) {
	// The refusal of an unknown chip lists the known ones.
	_, err := catalog.Parse("unknown")
	known := regexp.MustCompile(`the chips (.*);`).FindStringSubmatch(err.Error())[1]
	required := map[string]string{"switch": ":pin=4", "iio": ":device=x", "hwmon": ":device=x"}
	for chip := range strings.SplitSeq(known, ", ") {
		row := find(t, sensorsPage, "(?m)^\\|[^|]*`"+chip+"`(.*)$")[0]
		list := chip + required[chip]
		interval := sensors.DefaultInterval
		if pacer, ok := open(t, mock.NewBoard(), list)[chip].(sensors.Pacer); ok {
			interval = pacer.Interval()
		}
		facts := []string{fmt.Sprintf("| %g s |", interval.Seconds())}
		specs, _ := catalog.Parse(list)
		if addr := specs[0].Addr; addr != 0 {
			facts = append(facts, fmt.Sprintf("| %#02x", addr))
		}
		for option, value := range specs[0].Options {
			if value != "" && !strings.Contains(list, option) {
				option += "=" + value
			}
			facts = append(facts, "`"+option+"`")
		}
		for _, fact := range facts {
			if !strings.Contains(row, fact) {
				t.Errorf("the row of %s lacks %s", chip, fact)
			}
		}
	}
}
