package command

import (
	"context"
	"errors"
	"image"
	"sync"
	"time"

	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/vision"
	"github.com/robotnode/robotnode/node"
)

// The calls that calibrate a fixed camera. They are only for the live view, and
// all of one calibration must come from one page.
//
//	CalibrateStart  {"camera":"main"}  The arm moves: ask first that the table be cleared.
//	CalibrateClick  {"u":312,"v":207}  The fingertip is at this pixel of the last picture.
//	CalibrateSkip   {}                 The fingertip is hidden, or out of the picture.
//	CalibrateCancel {}                 Give up. The arm stops where it is.
//
// The first three take some seconds, while the arm goes to its next pose, and
// reply with a [CalibrateReply]: show its picture and its message, and answer with a
// click or a skip, until one is Done. The arm is held throughout, so every other
// action is BUSY, while status and robot.look still answer.
//
// After INVALID_PARAMS (a click outside the picture) or BUSY (a click while the
// arm is on its way), the calibration goes on. Any other error ends it and
// leaves the stored calibration as it was. So do a stop, a cancelled call, the end
// of the connection, and ten minutes without an answer.
const (
	CalibrateStart  = "local.calibrate.start"
	CalibrateClick  = "local.calibrate.click"
	CalibrateSkip   = "local.calibrate.skip"
	CalibrateCancel = "local.calibrate.cancel"
)

const clickPatience = 10 * time.Minute

// CalibrateReply asks for a click or, if Done, gives the result.
type CalibrateReply struct {
	Reply
	Camera string `json:"camera"`
	// Message is for the person.
	Message string `json:"message"`

	// The arm is in pose number Pose, counted from 1, of Poses. Again means that it has
	// come back to it, because the first click there does not fit the others.
	Pose  int  `json:"pose,omitempty"`
	Poses int  `json:"poses"`
	Again bool `json:"again,omitempty"`
	*Image

	// Done means that the calibration is stored and the arm is free. ErrorMM and WorstMM
	// are the mean and the largest error of the Clicks that were used.
	Done    bool    `json:"done"`
	ErrorMM float64 `json:"error_mm,omitempty"`
	WorstMM float64 `json:"worst_mm,omitempty"`
	Clicks  int     `json:"clicks,omitempty"`
}

type calibrateParams struct {
	Camera string `json:"camera,omitempty"`
}

// calibration returns the calls that calibrate a camera, for the connection that ends with ctx.
func (s *Set) calibration(ctx context.Context) []node.Command {
	c := &calibrator{set: s, connection: ctx}
	return []node.Command{
		node.Typed(node.Command{Name: CalibrateStart}, c.start),
		node.Typed(node.Command{Name: CalibrateClick}, func(ctx context.Context, _ node.Call, p Pixel) (CalibrateReply, error) {
			return c.answer(ctx, &p)
		}),
		node.Typed(node.Command{Name: CalibrateSkip}, func(ctx context.Context, _ node.Call, _ struct{}) (CalibrateReply, error) {
			return c.answer(ctx, nil)
		}),
		node.Typed(node.Command{Name: CalibrateCancel}, func(context.Context, node.Call, struct{}) (Reply, error) {
			if d := c.latest(); d != nil {
				d.abandon()
			}
			return s.ok(), nil
		}),
	}
}

// calibrator turns one connection's calls into a dialogue with a calibration.
type calibrator struct {
	set        *Set
	connection context.Context
	// calling is held by the call that is waiting for the arm.
	calling sync.Mutex

	mu       sync.Mutex
	dialogue *dialogue
}

// dialogue is a calibration's side of the exchange: it asks, and is answered.
type dialogue struct {
	questions chan CalibrateReply
	answers   chan *Pixel // nil for a skip
	cancel    context.CancelCauseFunc
	// shown is the size of the picture that was last asked about. It is the calls'.
	shown image.Point

	done   chan struct{}
	result CalibrateReply // with err, set before done is closed
	err    error
}

var errUnderWay = robot.Errorf(robot.Busy, "the calibration's last call has not been answered yet; wait for its picture")

func (c *calibrator) latest() *dialogue {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dialogue
}

func (c *calibrator) start(ctx context.Context, call node.Call, p calibrateParams) (CalibrateReply, error) {
	eye, err := c.set.Eyes.find(p.Camera)
	if err != nil {
		return CalibrateReply{}, err
	}
	if eye.Wrist {
		return CalibrateReply{}, invalid("the camera %s moves with the arm, and only a fixed camera can be calibrated", eye.Name)
	}
	if !c.calling.TryLock() {
		return CalibrateReply{}, errUnderWay
	}
	defer c.calling.Unlock()
	if earlier := c.latest(); earlier != nil {
		earlier.abandon()
	}
	own, cancel := context.WithCancelCause(c.connection)
	d := &dialogue{questions: make(chan CalibrateReply), answers: make(chan *Pixel), cancel: cancel, done: make(chan struct{})}
	c.mu.Lock()
	c.dialogue = d
	c.mu.Unlock()
	go func() {
		defer close(d.done)
		defer cancel(nil)
		d.err = c.set.Robot.Hold(own, "the calibration of a camera", call.Received, func(ctx context.Context, hold *robot.Hold) (err error) {
			d.result, err = (&survey{Set: c.set, eye: eye, hold: hold, ask: d.ask}).run(ctx)
			return err
		})
	}()
	return d.next(ctx)
}

func (c *calibrator) answer(ctx context.Context, pixel *Pixel) (CalibrateReply, error) {
	if !c.calling.TryLock() {
		return CalibrateReply{}, errUnderWay
	}
	defer c.calling.Unlock()
	d := c.latest()
	if d == nil {
		return CalibrateReply{}, robot.Errorf(robot.NotReady, "no calibration has been started on this connection")
	}
	if pixel != nil && d.shown.X > 0 && !vision.Within(pixel.U, pixel.V, d.shown) {
		return CalibrateReply{}, outside(*pixel, d.shown)
	}
	select {
	case d.answers <- pixel:
	case <-d.done:
	}
	return d.next(ctx)
}

// next waits for the next question, or for the end.
func (d *dialogue) next(ctx context.Context) (CalibrateReply, error) {
	select {
	case question := <-d.questions:
		d.shown = image.Pt(question.Width, question.Height)
		return question, nil
	case <-ctx.Done():
		d.abandon()
	case <-d.done:
	}
	return d.result, d.err
}

func (d *dialogue) abandon() {
	d.cancel(errors.New("the calibration was cancelled"))
	<-d.done
}

func (d *dialogue) ask(ctx context.Context, question CalibrateReply) (*Pixel, error) {
	for questions, late := d.questions, time.After(clickPatience); ; {
		select {
		case questions <- question:
			questions = nil
		case pixel := <-d.answers:
			return pixel, nil
		case <-late:
			return nil, robot.Errorf(robot.Deadline, "the calibration ended, since no click came for %.0f minutes; start it again", clickPatience.Minutes())
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
