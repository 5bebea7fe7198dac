package vision

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/robotnode/robotnode/internal/kinematics"
)

var vga = image.Pt(640, 480)

func TestAnOverheadCamera(t *testing.T) {
	// From 500 mm up, a focal length of 500 pixels makes a pixel a millimetre.
	p := Projection{Eye: Facing(Vec{X: 200, Z: 500}, Vec{X: 200}, Vec{X: 1}), Focal: 500.0 / 640, Size: vga}
	if u, v, ok := p.Pixel(Vec{X: 300, Y: 50}); !ok || math.Hypot(u-270, v-140) > 1e-9 {
		t.Errorf("ahead and to the left is at u=%v v=%v", u, v)
	}
	if got, ok := p.Point(270, 140, 250); !ok || got.Dist(Vec{X: 250, Y: 25, Z: 250}) > 1e-9 {
		t.Errorf("halfway up, that pixel is %v", got)
	}
	_, _, behind := p.Pixel(Vec{Z: 600})
	if _, above := p.Point(270, 140, 600); behind || above {
		t.Error("it sees behind itself")
	}
}

// lens is a camera in the model that OpenCV uses, which is not the one that is fitted.
type lens struct {
	eye                kinematics.Frame
	fx, fy, cx, cy, k1 float64
}

func randomLens(random *rand.Rand, k1 float64) lens {
	sin, cos := math.Sincos(2 * math.Pi * random.Float64())
	at, focal := Vec{X: 230}, 450+250*random.Float64()
	from := at.Add(Vec{X: cos, Y: sin, Z: 0.8 + 4*random.Float64()}.Unit().Scale(focal))
	eye := Facing(from, at, Vec{X: random.NormFloat64(), Y: random.NormFloat64()})
	return lens{eye, focal, focal * (1 + 0.002*random.NormFloat64()), 320 + 8*random.NormFloat64(), 240 + 8*random.NormFloat64(), k1}
}

func (l lens) click(point Vec) Click {
	p := l.eye.Unapply(point)
	x, y := p.X/p.Z, p.Y/p.Z
	bend := 1 + l.k1*(x*x+y*y)
	return Click{point, l.cx + l.fx*x*bend, l.cy + l.fy*y*bend}
}

func (l lens) clicks(random *rand.Rand, noise float64) (clicks []Click) {
	for _, s := range stations {
		sin, cos := math.Sincos(s.bearing * kinematics.Degree)
		out := 130 + 270*s.out
		c := l.click(Vec{X: out * cos, Y: out * sin, Z: 500 * s.height})
		c.U, c.V = c.U+noise*random.NormFloat64(), c.V+noise*random.NormFloat64()
		clicks = append(clicks, c)
	}
	return clicks
}

// tableError returns a projection's mean error over the middle of the table.
func (l lens) tableError(p Projection) (mm float64) {
	for i := range 49 {
		c := l.click(Vec{X: 140 + 30*float64(i/7), Y: -150 + 50*float64(i%7)})
		got, _ := p.Point(c.U, c.V, 0)
		mm += got.Dist(c.Point) / 49
	}
	return mm
}

func TestFitAllowsForRealLenses(t *testing.T) {
	const lenses = 12
	for _, k1 := range []float64{0.05, 0, -0.25} {
		random, mean := rand.New(rand.NewPCG(2, 3)), 0.0
		for range lenses {
			l := randomLens(random, k1)
			fit, err := Fit(l.clicks(random, 2), vga)
			if err != nil {
				t.Fatal(err)
			}
			mean += l.tableError(fit.Projection) / lenses
			point, _ := fit.Point(20, 450, 30)
			if u, v, _ := fit.Pixel(point); !(math.Hypot(u-20, v-450) < 1e-6) {
				t.Errorf("a pixel came back as u=%v v=%v", u, v)
			}
		}
		if t.Logf("k1=%v: %.2f mm", k1, mean); !(mean <= 3) {
			t.Error("that is over 3 mm")
		}
	}
}

func TestFitFindsABadClick(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	for n := range 3 * len(stations) {
		l, bad := randomLens(random, 0), n%len(stations)
		clicks := l.clicks(random, 1.5)
		if fit, _ := Fit(clicks, vga); fit.Bad >= 0 {
			t.Errorf("camera %d: good click %d is called bad", n, fit.Bad)
		}
		off := []float64{30, 80, 400}[n/len(stations)]
		sin, cos := math.Sincos(2 * math.Pi * random.Float64())
		clicks[bad].U, clicks[bad].V = clicks[bad].U+off*cos, clicks[bad].V+off*sin
		if fit, _ := Fit(clicks, vga); fit.Bad != bad {
			t.Errorf("camera %d: click %d is %v pixels off, and %d is called bad", n, bad, off, fit.Bad)
		}
	}
}

func TestFitDoesNotVouchForNonsense(t *testing.T) {
	for name, spoil := range map[string]func(*Click, *rand.Rand){
		"all in one place": func(c *Click, _ *rand.Rand) { c.U, c.V = 100, 100 },
		"at random":        func(c *Click, random *rand.Rand) { c.U, c.V = 640*random.Float64(), 480*random.Float64() },
		"mirrored":         func(c *Click, _ *rand.Rand) { c.U = 640 - c.U },
	} {
		random := rand.New(rand.NewPCG(6, 7))
		for range 12 {
			clicks := randomLens(random, 0).clicks(random, 0)
			for i := range clicks {
				spoil(&clicks[i], random)
			}
			if fit, err := Fit(clicks, vga); err == nil && !(fit.ErrorMM > 15) {
				t.Errorf("clicks %s are good to %.1f mm, from %v", name, fit.ErrorMM, fit.Eye.P)
			}
		}
	}
}

func TestACalibrationSurvivesItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "camera.json")
	if got, err := Load(path); got != nil || err != nil {
		t.Errorf("with no file: %v, %v", got, err)
	}
	want := Calibration{"a camera", Projection{Facing(Vec{X: 400, Y: 7, Z: 500}, Vec{}, Vec{Z: 1}), 0.9, -0.1, vga}, 1.5}
	if err := want.Save(path); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(path); err != nil || *got != want {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestShrinkKeepsThinLinesWhereTheyAre(t *testing.T) {
	for x := 1000; x < 1008; x++ {
		from := image.NewGray(image.Rect(0, 0, 1920, 70))
		for y := range 70 {
			from.SetGray(x, y, color.Gray{Y: 255})
		}
		got := Shrink(from, 300)
		var light, middle float64
		for u := range 300 {
			light, middle = light+float64(got.RGBAAt(u, 5).G), middle+float64(got.RGBAAt(u, 5).G)*(float64(u)+0.5)
		}
		if got.Rect.Max != image.Pt(300, 11) || light < 20 || math.Abs(middle/light-(float64(x)+0.5)*300/1920) > 0.6 {
			t.Errorf("in %v, the line from %d has a brightness of %v at %.1f", got.Rect.Max, x, light, middle/light)
		}
	}
}

// Wherever the camera is, even among the lines, drawing ends and leaves most of the picture alone.
func TestOverlayFromAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 9))
	anywhere := func() Vec {
		return Vec{X: 50 * float64(random.IntN(9)-4), Y: 200 * random.NormFloat64(), Z: 400 * random.Float64()}
	}
	for range 30 {
		picture := image.NewRGBA(image.Rectangle{Max: vga})
		overlay := Overlay{Step: 50, Extent: 500, Reach: []Vec{anywhere(), anywhere(), anywhere()}, Tool: new(anywhere())}
		overlay.Draw(picture, Projection{Facing(anywhere(), anywhere(), Vec{Z: 1}), 0.8, 0.2 * random.NormFloat64(), vga})
		touched := 0
		for i := 3; i < len(picture.Pix); i += 4 {
			touched += min(1, int(picture.Pix[i]))
		}
		if touched > vga.X*vga.Y/4 {
			t.Errorf("%d pixels were drawn on", touched)
		}
	}
}

func BenchmarkFit(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	clicks := randomLens(random, 0).clicks(random, 2)
	for b.Loop() {
		_, _ = Fit(clicks, vga)
	}
}
