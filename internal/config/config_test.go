package config

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// loadOnly reads an environment that has only the given settings.
func loadOnly(t *testing.T, settings ...string) (Config, error) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "ROBOT" || prefix == "NODE" || prefix == "OPENCLAW" {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	c, err := FromEnv()
	if err != nil {
		return c, err
	}
	return c.Complete()
}

func TestDefaults(t *testing.T) {
	var empty []string
	for _, variable := range Variables() {
		empty = append(empty, variable[0]+`=""`)
	}
	for _, settings := range [][]string{nil, empty, {"NODE_OPTIONS=--trace", "OPENCLAW_HOME=/elsewhere", "ROBOTS=2"}} {
		c, err := loadOnly(t, settings...)
		state := os.Getenv("XDG_STATE_HOME") + "/robotnode"
		if err != nil || c.Hardware != Mock || c.Arm != "so101" || c.Node.Name != "physical-robot" || c.Commands != nil ||
			c.StateDir != state || c.Identity != state+"/device.json" {
			t.Errorf("%q gave %+v, %v", settings, c, err)
		}
	}
}

func TestWhatEnvFilesLeaveRoundAValue(t *testing.T) {
	for _, wrap := range []string{"V", " V ", "V\r", "\tV\r\n", `"V"`, "'V'", " \" V \"\r"} {
		set := func(name, value string) string { return name + "=" + strings.Replace(wrap, "V", value, 1) }
		c, err := loadOnly(t, set("ROBOT_HARDWARE", "Real"), set("ROBOT_IDLE_PARK", "10m"), set("ROBOT_REPORT_FAULTS", "true"), set("ROBOT_STOP_PIN", "17"),
			set("OPENCLAW_GATEWAY_TOKEN", `a"b c=`), set("NODE_LINK_TIMEOUT", "2s"), set("NODE_COMMANDS", "robot.move,robot.grab"))
		if err != nil || c.Hardware != Real || c.IdlePark != 10*time.Minute || !c.ReportFaults || c.StopPin != "17" ||
			c.Node.Token != `a"b c=` || c.Node.LinkTimeout != 2*time.Second || !slices.Equal(c.Commands, []string{"robot.move", "robot.grab"}) {
			t.Errorf("%q gave %+v, %v", wrap, c, err)
		}
	}
	for _, unpaired := range []string{`"`, `"a`, `"a'`, `a"b"`} {
		if got := Clean(unpaired); got != unpaired {
			t.Errorf("%s became %s", unpaired, got)
		}
	}
}

func TestEachMistakeNamesItsVariable(t *testing.T) {
	for setting, remedy := range map[string]string{
		"ROBOT_STOP_PINN=17":       "ROBOT_STOP_PIN,",
		"ROBOT_arm=mearm":          "ROBOT_ARM,",
		"ROBOT_SPEED=":             "not a setting",
		"ROBOT_HARDWARE=true":      "mock or real",
		"ROBOT_IDLE_PARK=10":       "10m",
		"ROBOT_IDLE_PARK=-5m":      "1s or more",
		"ROBOT_REPORT_FAULTS=yes":  "true or false",
		"ROBOT_I2C_BUS=one":        "/dev/i2c-1",
		"ROBOT_STOP_PIN=P1-11":     "GPIO17",
		"ROBOT_METRICS=9464":       "127.0.0.1:9464",
		"NODE_LINK_TIMEOUT=a week": "3s",

		"ROBOT_ARM=" + strings.Repeat("x", maxValueBytes+1): "limit of 8 KiB",
	} {
		name, _, _ := strings.Cut(setting, "=")
		_, err := loadOnly(t, setting, "OPENCLAW_GATEWAY_TOKEN=hunter2")
		if _, ours := errors.AsType[*Error](err); !ours || !strings.HasPrefix(err.Error(), name) || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", setting, err)
		}
	}
}

func TestWithNoHomeTheStateFolderMustBeNamed(t *testing.T) {
	if _, err := loadOnly(t, "XDG_STATE_HOME=", "HOME="); err == nil || !strings.Contains(err.Error(), "ROBOT_STATE_DIR") {
		t.Error(err)
	}
}

func TestMockAndRealNeverShareAFolder(t *testing.T) {
	mock, live := &Config{StateDir: "s", Hardware: Mock}, &Config{StateDir: "s", Hardware: Real}
	if mock.Folder("so101") == live.Folder("so101") || live.Folder("so101") == live.Folder("mearm") {
		t.Errorf("%s, %s", mock.Folder("so101"), live.Folder("so101"))
	}
}
