package e2e

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/hw/camera"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/hw/sensors"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
)

func withObjects(world *mock.Robot, _ *daemon.Options) { world.Add(mock.DefaultObjects...) }

// enter types a point into the form, by keyboard alone, and asks for its preview.
func (v *viewer) enter(x, y, z int) {
	v.t.Helper()
	v.settle()
	inPage[bool](v, `document.querySelector("#to-x").select(), true`)
	v.do(chromedp.KeyEvent(fmt.Sprintf("%d\t%d\t%d\r", x, y, z)))
}

// setOff begins a move of several seconds, and returns a check that it ended on the way.
func (v *viewer) setOff() (endedEarly func()) {
	v.t.Helper()
	v.robot.Do("move", "200", "150", "100", "--speed", "200")
	v.sees("#state", "holding")
	v.enter(200, -150, 100)
	v.sees("#prompt", "Move to")
	v.whileLive(func() { v.do(chromedp.KeyEvent(kb.Enter)) })
	v.await("the arm to move", func() bool { return v.from(200, 150, 100) > 10 })
	return func() {
		v.t.Helper()
		binary.Await(v.t, "the move to end", func() bool { return v.status().Arm.Action == "" })
		if recent := v.status().Recent; v.from(200, -150, 100) < 50 || !strings.Contains(fmt.Sprint(recent), "STOPPED") {
			v.t.Errorf("the move ended %.0f mm from its target, after %v", v.from(200, -150, 100), recent)
		}
	}
}

// hand returns the middle of what the canvas shows in the hand's orange, as shares of its size.
func (v *viewer) hand() (at [2]float64) {
	return inPage[[2]float64](v, `(({width, height}, context) => {
		const {data} = context.getImageData(0, 0, width, height);
		let x = 0, y = 0, n = 0;
		for (let i = 0; i < width * height; i++) {
			const [r, g, b, a] = data.subarray(4 * i, 4 * i + 4);
			if (a === 255 && r > 200 && g > 0.45 * r && g < 0.6 * r && b < 70) x += i %% width, y += i / width, n++;
		}
		return n > 100 ? [x / n / width, y / n / height] : [0, 0];
	})(model, model.getContext("2d"))`)
}

func TestViewShowsAndMovesTheArm(t *testing.T) {
	v := newViewer(t, "so101", withObjects)
	v.open(desktop())
	v.sees("#joints", "shoulder_pan")
	v.sees("#joints", "°C")
	v.sees("#sensors", "voltage")
	v.sees("#gateway", "not paired")

	// From above, with +x up the screen, the robot's left is the screen's left.
	v.click(`#viewpoints [value=top]`)
	v.robot.Do("move", "200", "150", "100", "--speed", "200")
	v.await("the hand on the left", func() bool { x := v.hand()[0]; return x > 0 && x < 0.45 })
	v.do(chromedp.MouseClickXY(v.locate("#model", 0.56, 0.38)))
	v.sees("#prompt", "Move to")
	to := inPage[[3]float64](v, `["x", "y", "z"].map(axis => document.getElementById("to-" + axis).valueAsNumber)`)
	if to[0] < 150 || to[1] > -30 || v.from(200, 150, 100) > 2 {
		t.Fatalf("a click ahead and to the right previewed %v, and moved the arm %.1f mm", to, v.from(200, 150, 100))
	}
	v.act("#confirm")
	if miss := v.from(to[0], to[1], to[2]); miss > 2 {
		t.Errorf("the arm is %.1f mm from the point that was clicked", miss)
	}
	v.await("the hand near the click", func() bool { at := v.hand(); return math.Hypot(at[0]-0.56, at[1]-0.38) < 0.08 })
	v.sees("#recent", "robot.move")

	v.do(chromedp.DragAndDropXY(300, 300, 700, 300, 5))
	v.await("the view to turn", func() bool { return v.hand()[0] < 0.5 })
	if text := v.text("#prompt"); text != "" {
		t.Errorf("a drag was taken for a click: %s", text)
	}

	// A button that is held, and a key that repeats, each make one step.
	x, y := v.locate(`[data-axis=dz][data-way="1"]`, 0.5, 0.5)
	v.whileLive(func() {
		v.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)), chromedp.Sleep(time.Second),
			chromedp.MouseEvent(chromedp.MouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	})
	for range 20 {
		v.settle()
		v.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
			_, err := cdp.Call(ctx, target, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", AutoRepeat: new(true)})
			return err
		}))
	}
	if miss := v.from(to[0], to[1], to[2]+10); miss > 2 {
		t.Errorf("the arm is %.1f mm from one step up", miss)
	}
	roll := v.world.Angles()[4]
	v.act(`[aria-label="Increase wrist_roll"]`)
	if turned := (v.world.Angles()[4] - roll) * 180 / math.Pi; math.Abs(turned-5) > 1 {
		t.Errorf("a step of 5° turned the wrist by %.1f°", turned)
	}
	v.act("#release")
	v.sees("#grip", "Open")
	v.act("#grab")
	v.sees("#grip", "Empty")

	v.enter(900, 0, 80)
	v.sees("#prompt", "Unreachable")
	if v.text("#confirm") != "" {
		t.Error("a move that was refused is offered")
	}
}

func TestViewStops(t *testing.T) {
	v := newViewer(t, "so101", nil)
	cut := v.throughCable()
	v.open(desktop())
	for _, press := range []func(){func() { v.click("#stop") }, func() { v.do(chromedp.KeyEvent(kb.Escape)) }} {
		endedEarly := v.setOff()
		press()
		endedEarly()
		v.sees("#fault", "latched")
		if out, err := v.robot.CLI("move", "200", "0", "80"); err == nil || !strings.Contains(err.Error(), "LATCHED") {
			t.Errorf("after Stop, a move gave %q, %v", out, err)
		}
		v.act("#reset")
	}

	endedEarly := v.setOff()
	cut.Store(true)
	endedEarly()
	v.sees("#stale", "Not live")
	v.click("#stop")
	v.sees("#unstopped", "Cut the servos' power")
	cut.Store(false)

	endedEarly = v.setOff()
	v.do(chromedp.Navigate("about:blank"))
	endedEarly()

	v.do(chromedp.Navigate(v.url))
	v.sees("#state", "holding")
	v.stop()
	v.sees("#stale", "robotnode run")
	v.start()
	v.await("the page to recover", func() bool { return v.text("#stale") == "" })
}

func TestViewOnAPhoneWithHobbyServos(t *testing.T) {
	v := newViewer(t, "mearm", withObjects)
	v.open(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch, chromedp.EmulateScale(2)))
	v.sees("#fault", "rest pose")
	for _, button := range []string{"#reset", "#poses :nth-child(2)", "#confirm"} {
		v.whileLive(func() { v.do(chromedp.TapXY(v.locate(button, 0.5, 0.5))) })
		v.settle()
	}
	v.sees("#state", "holding")
	v.sees("#source", "as commanded")
	if width := inPage[int](v, `document.documentElement.scrollWidth`); width > 360 {
		t.Errorf("the page is %d pixels wide", width)
	}
	for _, scroll := range []int{0, 700, 9999} {
		if !inPage[bool](v, `scrollTo(0, %d), !!document.elementFromPoint(180, 700).closest("#stop")`, scroll) {
			t.Errorf("scrolled to %d, Stop is not under the thumb", scroll)
		}
	}
	v.do(chromedp.TapXY(180, 700))
	v.sees("#fault", "latched")
}

func TestViewShowsNamesAndMessagesAsText(t *testing.T) {
	const markup = `<em>big</em> & <br>`
	file := filepath.Join(t.TempDir(), "arm.toml")
	text := fmt.Sprintf("version = 1\nextends = \"so101\"\nname = %q\n[[keep_out]]\nname = %[1]q\nmin_mm = [150, 100, 0]\nmax_mm = [300, 200, 150]\n", markup)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	v := newViewer(t, file, func(_ *mock.Robot, options *daemon.Options) {
		broken := sensors.Func(func(context.Context) (sensors.Values, error) { return nil, errors.New(markup) })
		options.Sensors = map[string]sensors.Sensor{"broken": broken}
	})
	v.open(desktop())
	_, _ = v.robot.CLI("move", "--pose", markup)
	v.enter(220, 150, 80)
	for _, selector := range []string{"#arm", "#sensors", "#recent", "#prompt"} {
		v.sees(selector, markup)
	}
	if inPage[bool](v, `!!document.querySelector("em, br")`) {
		t.Error("text became markup")
	}
}

func TestViewCalibratesACameraAndPicksByClicks(t *testing.T) {
	arm, err := armfile.Load("so101")
	if err != nil {
		t.Fatal(err)
	}
	var lens *mock.Camera
	v := newViewer(t, "so101", func(world *mock.Robot, options *daemon.Options) {
		stand := world.TableView()
		stand.From[1] = 120
		lens = world.Camera(stand)
		options.Cameras = map[string]camera.Camera{"stand": lens}
	})
	point := func(x, y, z, slip float64) {
		u, w := lens.Pixel(x, y, z)
		v.do(chromedp.MouseClickXY(v.locate("#picture", (u+slip)/640, w/480)))
	}
	v.open(desktop())
	v.click("#thumbnail")
	v.sees("#calibration", "not calibrated")

	v.click("#calibrate")
	v.act("#confirm")
	v.sees("#prompt", "Pose 1 of")
	v.do(chromedp.KeyEvent(kb.Escape))
	v.sees("#prompt", "interrupted")
	v.act("#reset")

	v.click("#calibrate")
	v.act("#confirm")
	var asked []string
	for title := ""; ; asked = append(asked, title) {
		v.await("a question", func() bool { title = v.text("#prompt-title"); return title != "The arm is moving" })
		if !strings.HasPrefix(title, "Pose") {
			break
		}
		// The SO-101's fixed finger ends 6.25 mm past its tool point.
		var q kinematics.Joints
		copy(q[:], v.world.Angles())
		tool := arm.Model.Chain.Tool(q)
		tip := tool.Apply(kinematics.Vec{Z: 6.25})
		point(tip.X, tip.Y, tip.Z, map[int]float64{2: 60}[len(asked)])
		v.act("#confirm")
	}
	if last := asked[len(asked)-1]; !strings.HasPrefix(last, "Pose 3 of") || !strings.HasSuffix(last, "again") {
		t.Errorf("the third click was bad, and the questions were %q", asked)
	}
	v.sees("#prompt", "mm on average")
	t.Log(v.text("#prompt-text"))
	v.sees("#calibration", "Calibrated to")

	v.world.Add(mock.DefaultObjects[0])
	block := v.world.Objects()[0]
	point(block.X, block.Y, block.Z+block.Height/2, 0)
	v.sees("#prompt", "Pick at")
	if v.world.Objects()[0].Held {
		t.Fatal("the block was picked before that was confirmed")
	}
	v.act("#confirm")
	v.sees("#grip", "Holding")
	point(220, -60, block.Z-block.Height/2, 0)
	v.sees("#prompt", "Place at")
	v.act("#confirm")
	if block = v.world.Objects()[0]; block.Held || math.Hypot(block.X-220, block.Y+60) > 5 {
		t.Errorf("the block is %+v, and should be at x=220 y=-60", block)
	}
}
