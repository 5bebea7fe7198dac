package setup

import (
	"errors"
	"math"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/robotnode/robotnode/hw/servo/feetech"
	"github.com/robotnode/robotnode/internal/armfile"
	"github.com/robotnode/robotnode/internal/kinematics"
)

func load(t testing.TB, arm string) *armfile.Arm {
	file, err := armfile.Load(arm)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// Wherever the seam falls, each stop must read as its own end of the range.
func TestSweepsAcrossTheSeam(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for lo := range 4096 {
		span := 500 + random.IntN(3500)
		at := lo + random.IntN(span)
		s := newSweep(at % 4096)
		for _, stop := range []int{lo, lo + span} {
			for at != stop {
				at += max(-300, min(300, stop-at))
				s.add(at % 4096)
			}
		}
		r := s.travel()
		if s.lost || !s.fits() || !r.Calibrated() || (lo-r.HomingOffset)&4095 != r.Min || (lo+span-r.HomingOffset)&4095 != r.Max {
			t.Fatalf("a sweep of %d counts from %d gives %+v", span, lo, r)
		}
		if r := allRound(lo); !r.Calibrated() || math.Abs(offZero(r, false, lo)) > 1.5*tick {
			t.Fatalf("a zero at %d gives %+v", lo, r)
		}
	}
}

// Each pitch joint is up to 6 degrees off, each touch has 1 mm of noise on every
// axis, and neither the ruler's place nor the hand's slope is as planned.
func TestTrimAcrossTheWorkspace(t *testing.T) {
	const arms = 200
	for _, arm := range []string{"so101", "so100"} {
		file, random := load(t, arm), rand.New(rand.NewPCG(3, 4))
		chain, scene, marks, trimmer := file.Model.Chain, file.Scene(file.Model.Chain, 0, nil), planMarks(file), newTrimmer(file)
		var workspace []kinematics.Joints
		for len(workspace) < 100 {
			if q := scene.Random(random); scene.Legal(q) {
				workspace = append(workspace, q)
			}
		}
		meanError := func(off kinematics.Joints) (mm float64) {
			for _, q := range workspace {
				mm += chain.Tool(q).P.Dist(chain.Tool(plus(q, off)).P) / float64(len(workspace))
			}
			return mm
		}
		var before, after []float64
		for range arms {
			var off kinematics.Joints
			for j := 1; j <= 3; j++ {
				off[j] = (12*random.Float64() - 6) * degree
			}
			var touches []touch
			front, tip := 60+15*random.Float64(), map[string]float64{"so101": 6.3}[arm]
			for _, m := range marks {
				noise := kinematics.Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()}
				reach := func(pitch float64) (kinematics.Joints, bool) {
					at := kinematics.Vec{X: front + m.mm - tip*math.Cos(pitch), Z: file.Model.TableZ + tip*math.Sin(pitch)}
					return chain.Solve(kinematics.Goal{Position: at.Add(noise), Pitch: pitch}, file.Model.Ready, nil)
				}
				q, ok := reach(m.pitch + (10*random.Float64()-5)*degree)
				if !ok { // A joint's stop holds the hand to the slope that was asked for.
					q, ok = reach(m.pitch)
				}
				if !ok {
					t.Fatalf("%s cannot touch %+v", arm, m)
				}
				touches = append(touches, touch{m, plus(q, off)})
			}
			before, after = append(before, meanError(off)), append(after, meanError(plus(off, trimmer.fit(touches))))
		}
		slices.Sort(before)
		slices.Sort(after)
		t.Logf("%s, %d touches, %d arms: mean error before %.1f mm (median), %.1f (worst); after %.1f (median), %.1f (95%%), %.1f (worst)",
			arm, len(marks), arms, before[arms/2], before[arms-1], after[arms/2], after[arms*95/100], after[arms-1])
		if after[arms-1] >= 3 {
			t.Errorf("%s: an arm was left with 3 mm or more", arm)
		}
	}
}

func TestLeRobotsOwnFile(t *testing.T) {
	text, err := os.ReadFile("../../../shared/data/lerobot-so101-calibration.json")
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("LeRobot's sample is absent")
	}
	wiring := load(t, "so101").Wiring
	ranges, err := parseLeRobot(string(text), wiring)
	if err != nil || ranges[0] != (feetech.Range{HomingOffset: -1733, Min: 666, Max: 3367}) {
		t.Fatal(ranges, err)
	}
	if again := formatLeRobot(wiring, ranges); again != string(text) && again != string(text)+"\n" {
		t.Errorf("it is written differently:\n%s", again)
	}
}

func FuzzAnswers(f *testing.F) {
	wiring := load(f, "so101").Wiring
	for _, seed := range []string{"0-5", "1,2 3-4", "++", "-0.5", "NaN", formatLeRobot(wiring, slices.Repeat([]feetech.Range{{HomingOffset: 9, Min: 1, Max: 99}}, 6))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if steps, err := parseJog(text); err == nil && !(math.Abs(steps) <= 30) {
			t.Errorf("a jog of %v steps", steps)
		}
		if channels, err := parseChannels(text); err == nil && (len(channels) > 6 || slices.Min(channels) < 0 || slices.Max(channels) > 15) {
			t.Errorf("channels %v", channels)
		}
		if ranges, err := parseLeRobot(text, wiring); err == nil {
			if again, err := parseLeRobot(formatLeRobot(wiring, ranges), wiring); err != nil || !slices.Equal(again, ranges) {
				t.Errorf("%v came back as %v: %v", ranges, again, err)
			}
		}
	})
}

func announcement(t testing.TB, instance string, text ...string) []byte {
	header := dnsmessage.ResourceHeader{Name: dnsmessage.MustNewName(instance), Class: dnsmessage.ClassINET}
	packet, err := (&dnsmessage.Message{Additionals: []dnsmessage.Resource{
		{Header: header, Body: &dnsmessage.SRVResource{Port: 443, Target: dnsmessage.MustNewName("elsewhere.local.")}},
		{Header: header, Body: &dnsmessage.TXTResource{TXT: text}},
	}}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packet
}

var announcer = netip.MustParseAddr("127.0.0.2")

func TestAnnouncements(t *testing.T) {
	text := []string{"displayName=Den", "lanHost=elsewhere", "gatewayPort=1", "gatewayTls=1", "gatewayTlsSha256=ab"}
	if found := readAnnouncements(announcement(t, "den._openclaw-gw._tcp.local.", text...), announcer); !slices.Equal(found, []announced{{"Den", "wss://127.0.0.2:443", "ab"}}) {
		t.Errorf("got %+v", found)
	}
	if found := readAnnouncements(announcement(t, "den._ipp._tcp.local.", text...), announcer); found != nil {
		t.Error("a printer was taken for a gateway")
	}
}

func FuzzAnnouncements(f *testing.F) {
	f.Add(announcement(f, "den._openclaw-gw._tcp.local.", "gatewayTls=1"))
	f.Fuzz(func(t *testing.T, packet []byte) {
		for _, g := range readAnnouncements(packet, announcer) {
			if u, err := url.Parse(g.url); err != nil || u.Hostname() != announcer.String() {
				t.Errorf("the robot is pointed at %q", g.url)
			}
		}
	})
}
