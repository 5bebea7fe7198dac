package setup

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/robotnode/robotnode/hw/servo/pca9685"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/rig"
)

// The parts of a kit, from the base. Every kit has the first three.
const (
	kitBase = iota
	kitShoulder
	kitElbow
	kitWrist
	kitRoll
	kitJaws
)

var kitParts = []string{
	kitBase:     "The base: the whole arm swivelled",
	kitShoulder: "The shoulder: the lowest joint that bends",
	kitElbow:    "The elbow: the second joint that bends",
	kitWrist:    "The wrist: the third joint that bends",
	kitRoll:     "The hand twisted",
	kitJaws:     "The jaws",
}

const kitDrawing = `Measure from pivot to pivot, at the centres of the servos' shafts.

                 C            D           E
            o-----------o-----------o----------<
        shoulder      elbow       wrist     fingertips
      |<-B->|  ^
      :     |  | A        (with no wrist, D runs on to the fingertips)
    [ base ]   v
   =================== table
`

// kit is what is found out about an arm that has no file. Lengths are mm.
type kit struct {
	address  uint16
	channels map[int]int // by part
	// The letters of kitDrawing, and how wide the jaws open.
	a, b, c, d, e, jaws float64
}

func (k *kit) has(part int) bool { _, has := k.channels[part]; return has }

// file describes the kit, pointing straight up with every joint at 0. Its pulses
// are only placeholders until it is calibrated.
func (k *kit) file(rest []float64) *armfile.File {
	wiring := func(part int) armfile.Wiring {
		return armfile.Wiring{Channel: new(k.channels[part]), PointsDegUS: [][]float64{{-90, 500}, {90, 2500}}}
	}
	file := &armfile.File{
		Version: armfile.Version, Name: "kit", TableZMM: new(0.0), LinkRadiusMM: new(min(20, k.c/5)), MaxSpeedMMS: new(200.0),
		Servos: armfile.Servos{Kind: armfile.PCA9685, Address: k.address},
	}
	add := func(part int, name, link string, limit float64, xyz, axis []float64) {
		file.Joints = append(file.Joints, armfile.JointEntry{
			Name: name, Link: link, XYZMM: xyz, Axis: axis, MinDeg: new(-limit), MaxDeg: &limit, SpeedDegS: new(90.0), Wiring: wiring(part),
		})
		file.Poses.Rest = append(file.Poses.Rest, rest[part])
	}
	bends, hand := []float64{0, 1, 0}, k.d
	add(kitBase, "base", "turntable", 90, nil, nil)
	add(kitShoulder, "shoulder", "upper_arm", 80, []float64{k.b, 0, k.a}, bends)
	add(kitElbow, "elbow", "forearm", 90, []float64{0, 0, k.c}, bends)
	if k.has(kitWrist) {
		add(kitWrist, "wrist_pitch", "wrist", 90, []float64{0, 0, k.d}, bends)
		hand = k.e
	}
	if k.has(kitRoll) {
		// Where along the hand it twists makes no difference to the fingertips.
		hand /= 2
		add(kitRoll, "wrist_roll", "hand", 90, []float64{0, 0, hand}, nil)
	}
	file.Joints = append(file.Joints, armfile.JointEntry{Name: "tool", Type: "fixed", XYZMM: []float64{0, 0, hand}, RPYDeg: []float64{0, 0, 90}})
	if k.has(kitJaws) {
		file.Gripper = armfile.GripperEntry{Kind: armfile.Jaws, GapsDegMM: [][]float64{{0, 0}, {60, k.jaws}}, Wiring: wiring(kitJaws)}
	}
	return file
}

// kitRests are poses to rest in, by part, the most folded first. Each leaves room
// for a horn that is fitted a tooth off.
var kitRests = [][]float64{{0, -30, 75, 70, 0}, {0, -30, 60, 45, 0}, {0, -15, 30, 15, 0}}

// measureKit writes the arm file of a kit, and makes that the arm.
func (f *flow) measureKit() (err error) {
	k := &kit{}
	if k.address, err = f.findPCA9685(pca9685.DefaultAddress); err != nil {
		return err
	}
	f.say("This is for kits with a servo at each joint. One with rods that keep its hand level is a MeArm.")
	if err := f.identifyChannels(k); err != nil {
		return err
	}
	f.say(kitDrawing)
	for _, m := range []struct {
		into        *float64
		what        string
		least, most float64
		needed      bool
	}{
		{&k.a, "A, from the table up to the shoulder", 20, 500, true},
		{&k.b, "B, from the base's axis forwards to the shoulder (often 0)", -100, 100, true},
		{&k.c, "C, from the shoulder to the elbow", 40, 500, true},
		{&k.d, "D, from the elbow to the " + pick(k.has(kitWrist), "wrist", "fingertips"), 40, 500, true},
		{&k.e, "E, from the wrist to the fingertips", 30, 500, k.has(kitWrist)},
		{&k.jaws, "The widest gap between the fingertips", 10, 200, k.has(kitJaws)},
	} {
		if !m.needed {
			continue
		}
		if *m.into, err = f.length(m.what, m.least, m.most); err != nil {
			return err
		}
	}
	// First, so that the kit can never move by its placeholders or by another kit's pulses.
	folder := f.Config.Folder("file-kit")
	if err := f.backUp(folder, nil); err != nil {
		return err
	}
	c := rig.NewCalibration()
	c.Unfinished = true
	if err := c.Save(folder); err != nil {
		return err
	}
	var path string
	for _, rest := range kitRests {
		if path, err = f.writeArm("kit", k.file(rest)); err == nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("those lengths make no arm that can be used, so check them: %w", err)
	}
	f.say("The arm file is %s.", path)
	f.resettled = true
	return f.useArm(path)
}

// parseChannels reads a list such as "0-3, 8 9".
func parseChannels(text string) (channels []int, err error) {
	wrong := errors.New("type four to six different channels from 0 to 15, such as 0-5 or 0 1 4 5")
	for _, item := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		from, to, span := strings.Cut(item, "-")
		first, badFirst := strconv.Atoi(from)
		last, badLast := strconv.Atoi(pick(span, to, from))
		if badFirst != nil || badLast != nil || first < 0 || last < first || last > 15 {
			return nil, wrong
		}
		for channel := first; channel <= last; channel++ {
			if slices.Contains(channels, channel) {
				return nil, wrong
			}
			channels = append(channels, channel)
		}
	}
	if len(channels) < 4 || len(channels) > len(kitParts) {
		return nil, wrong
	}
	return channels, nil
}

func (f *flow) identifyChannels(k *kit) error {
	var channels []int
	if err := f.ask(Screen{Prompt: "Which of the PCA9685's channels have a servo plugged in, such as 0-5?"}, func(answer string) (err error) {
		channels, err = parseChannels(answer)
		return err
	}); err != nil {
		return err
	}
	f.say("Each servo will twitch in turn, and you say which joint moved.\n" + jumpWarning)
	if err := f.require("Start the servos, one at a time?", false, errors.New("a kit cannot be set up without moving it, so nothing was changed")); err != nil {
		return err
	}
	var servos []pca9685.Servo
	for _, channel := range channels {
		servos = append(servos, pca9685.Servo{
			Name: fmt.Sprint("channel ", channel), Channel: channel, MinUS: 500, MaxUS: 2500,
			Points: [2]pca9685.Point{{PulseUS: 1500}, {Angle: 90 * degree, PulseUS: 2500}},
		})
	}
	return f.onPulses(armfile.Servos{Address: k.address}, servos, func(j jogger) error {
		for {
			k.channels = map[int]int{}
			for i := range servos {
				if err := j.identify(i, k); err != nil {
					return err
				}
			}
			if k.has(kitBase) && k.has(kitShoulder) && k.has(kitElbow) {
				return nil
			}
			if err := f.enter("An arm needs a base, a shoulder and an elbow. Check the plugs and the servo supply, to go round again."); err != nil {
				return err
			}
		}
	})
}

// identify twitches one servo, and records which part it moves.
func (j jogger) identify(i int, k *kit) error {
	const twitchUS = 60
	again, nothing := len(kitParts), len(kitParts)+1
	if err := j.start(i, j.middle(i)); err != nil {
		return err
	}
	for {
		j.say("Twitching %s.", j.servos[i].Name)
		from, by := j.pulse(i), float64(twitchUS)
		if from > j.middle(i) {
			by = -by
		}
		for _, to := range []float64{from + by, from, from + by, from} {
			if err := j.glide(i, to); err != nil {
				return err
			}
		}
		part, err := j.choose("What moved?", noUsual, append(slices.Clone(kitParts), "I did not see: do it again", "Nothing")...)
		switch {
		case err != nil || part == nothing:
			return err
		case part == again:
		case k.has(part):
			j.say("That was your answer for channel %d too. If that one was the mistake, leave with Ctrl-C and begin again.", k.channels[part])
		default:
			k.channels[part] = j.servos[i].Channel
			return nil
		}
	}
}
