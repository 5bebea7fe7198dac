package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/e2e/gateway"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/node/nodetest"
)

// The gateway keeps its default settings, Tool Search among them, and the owner does
// only what `robotnode plugin` and `robotnode pair` say.
func TestLook(t *testing.T) {
	gw := gateway.Start(t, nodetest.September, gateway.Options{Model: true, Pairing: true})
	o := owner{t, gw, binary.Start(t, gw.Env()...)}
	installPlugin(t, gw, o.robot, strings.Fields(documented(t, "robotnode plugin"))[1:]...)
	gw.Follow(o.robot.Do("pair"))
	gw.WaitFor(command.Look)

	turn := gw.Chat(gateway.ToolCall{Name: "robot_move", Args: `{"pose":"clear"}`}, gateway.ToolCall{Name: "robot_look", Args: `{"max_width":512}`})
	o.expect(strings.Join(turn.Wait(), "\n"), `"calibrated":true`, `"width":512`)
	requests := turn.Requests()
	seen := requests[len(requests)-1]
	found := regexp.MustCompile(`"type":"image_url","image_url":\{"url":"data:image/jpeg;base64,([^"]+)"`).FindStringSubmatch(seen)
	if found == nil {
		t.Fatalf("the model was sent no image: ...%s", seen[max(0, len(seen)-2000):])
	}
	if copies := strings.Count(seen, found[1][:64]); copies != 1 {
		t.Errorf("the model was sent the picture %d times, so also as text", copies)
	}
	data, err := base64.StdEncoding.DecodeString(found[1])
	if err != nil {
		t.Fatal(err)
	}
	u, v := findRed(t, decodePicture(t, data, 512))
	o.expect(o.ask("robot_pick", fmt.Sprintf(`{"pixel":{"u":%d,"v":%d}}`, u, v)), `"state":"holding"`, `"target":{`)
	var world command.DescribeReply
	if o.robot.JSON(&world, "call", command.Describe); !world.MockObjects[0].Held {
		t.Errorf("the red block, seen at u=%d v=%d, is not held: %+v", u, v, world.MockObjects[0])
	}

	gw.WaitFor(command.Snap)
	out, err := gw.Shell("openclaw nodes camera snap --node physical-robot")
	saved := regexp.MustCompile(`/\S+\.jpg`).FindString(out)
	if err != nil || saved == "" {
		t.Fatalf("camera snap printed %q: %v", out, err)
	}
	defer os.Remove(saved)
	readPicture(t, saved, 640)
}

func TestLookFromTheCommandLine(t *testing.T) {
	t.Parallel()
	robot := binary.Start(t)
	name, size, _ := strings.Cut(robot.Do("look"), "  ")
	u, v := findRed(t, readPicture(t, filepath.Join(robot.Command().Dir, name), 640))
	if size != "640x480\n" {
		t.Errorf("after the path it printed %.100q", size)
	}
	path := filepath.Join(t.TempDir(), "small.jpg")
	var look command.LookReply
	robot.JSON(&look, "look", path, "--no-grid", "--max-width", "320")
	if readPicture(t, path, 320); look.Note != "" || len(look.JPEG) == 0 {
		t.Errorf("the JSON has %d bytes of picture, and the note %q", len(look.JPEG), look.Note)
	}
	var pick command.ActionReply
	robot.JSON(&pick, "pick", "--pixel", fmt.Sprintf(`{"u":%d,"v":%d}`, u/2, v/2), "--dry-run")
	if math.Hypot(pick.Target.X-200, pick.Target.Y-80) > 10 {
		t.Errorf("the red block is taken to be at %+v", pick.Target)
	}
}

func readPicture(t *testing.T, path string, width int) image.Image {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return decodePicture(t, data, width)
}

func decodePicture(t *testing.T, data []byte, width int) image.Image {
	t.Helper()
	picture, err := jpeg.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	if size := picture.Bounds().Size(); size != image.Pt(width, width*3/4) {
		t.Fatalf("the picture is %v, and should be %d wide", size, width)
	}
	return picture
}

// findRed returns the middle of all that is red.
func findRed(t *testing.T, picture image.Image) (u, v int) {
	t.Helper()
	count := 0
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if r, g, b, _ := picture.At(x, y).RGBA(); r > 0x6000 && r > 3*max(g, b) {
				u, v, count = u+x, v+y, count+1
			}
		}
	}
	if count == 0 {
		t.Fatal("there is nothing red in the picture")
	}
	return u / count, v / count
}
