package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/hw/mock"
	"github.com/robotnode/robotnode/internal/command"
	"github.com/robotnode/robotnode/internal/local"
)

// viewer is a person with a browser, looking at a mock robot through the real
// `robotnode view`. The daemon is in this process, so that its world can be seen.
type viewer struct {
	t     *testing.T
	world *mock.Robot
	robot *binary.Robot
	url   string
	tab   context.Context
	// start runs the daemon, and stop ends it.
	start, stop func()
}

func newViewer(t *testing.T, arm string, equip func(*mock.Robot, *daemon.Options)) *viewer {
	world, err := mock.NewRobot(arm, mock.RobotOptions{})
	if err != nil {
		t.Fatal(err)
	}
	options := daemon.Options{Mock: world, Log: slog.New(slog.DiscardHandler)}
	if equip != nil {
		equip(world, &options)
	}
	v := &viewer{t: t, world: world, robot: binary.New(t)}
	v.start = func() {
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() {
			if err := daemon.Run(ctx, daemon.Config{Arm: arm, StateDir: v.robot.Dir}, options); err != nil {
				t.Error(err)
			}
		})
		v.stop = func() { cancel(); running.Wait() }
		t.Cleanup(v.stop)
		binary.Await(t, "the daemon", func() bool {
			client, err := local.Dial(v.robot.Dir)
			return err == nil && client.Close() == nil
		})
	}
	v.start()

	server := v.robot.Command("view", "--json", "--listen", "127.0.0.1:0")
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = server.Process.Signal(os.Interrupt); server.Wait() != nil {
			t.Errorf("after Ctrl-C, robotnode view ended with %v", server.ProcessState)
		}
	})
	var printed struct{ URL string }
	if err := json.NewDecoder(out).Decode(&printed); err != nil {
		t.Fatal(err)
	}
	v.url = printed.URL
	return v
}

// open opens the page in a new browser. An exception, or anything that the page's
// own policy blocks, fails the test.
func (v *viewer) open(screen chromedp.Action[chromedp.Void]) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	browser, quit := chromedp.NewExecAllocator(context.Background(), options...)
	v.tab, _ = chromedp.NewContext(browser)
	console := chromedp.Console(v.tab)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			} else if message.IsException() || message.Source == "security" {
				v.t.Errorf("the page: %v", message)
			}
		}
	})
	v.t.Cleanup(func() { quit(); listening.Wait() })
	v.do(screen, chromedp.Navigate(v.url))
	v.sees("#state", "Arm ")
}

func desktop() chromedp.Action[chromedp.Void] { return chromedp.EmulateViewport(1440, 900) }

func (v *viewer) do(steps ...chromedp.Action[chromedp.Void]) {
	v.t.Helper()
	if err := chromedp.Do(v.tab, steps...); err != nil {
		v.t.Fatal(err)
	}
}

func inPage[T any](v *viewer, format string, args ...any) T {
	v.t.Helper()
	result, err := chromedp.Run(v.tab, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	if err != nil {
		v.t.Fatal(err)
	}
	return result
}

// text returns the text of an element, or "" if it is not shown.
func (v *viewer) text(selector string) string {
	v.t.Helper()
	return inPage[string](v, `(e => e?.checkVisibility() ? e.innerText : "")(document.querySelector(%q))`, selector)
}

func (v *viewer) await(what string, done func() bool) {
	v.t.Helper()
	reached := false
	defer func() {
		if !reached {
			v.t.Logf("the page says:\n%s", v.text("body"))
		}
	}()
	binary.Await(v.t, what, done)
	reached = true
}

func (v *viewer) sees(selector, text string) {
	v.t.Helper()
	v.await(fmt.Sprintf("%q in %s", text, selector), func() bool { return strings.Contains(v.text(selector), text) })
}

// settle waits until the page is live, and has had the reply to its action.
func (v *viewer) settle() {
	v.t.Helper()
	v.await("the page's action to end", func() bool { return inPage[bool](v, `!document.body.matches(".acting, .stale")`) })
}

// locate returns a place on the screen, given as shares of an element's width and height.
func (v *viewer) locate(selector string, across, down float64) (x, y float64) {
	v.t.Helper()
	v.await(selector, func() bool { return inPage[bool](v, `!!document.querySelector(%q)?.checkVisibility()`, selector) })
	box := inPage[struct{ X, Y, Width, Height float64 }](v, `(e => (e.scrollIntoView({block: "center"}), e.getBoundingClientRect().toJSON()))(document.querySelector(%q))`, selector)
	return box.X + across*box.Width, box.Y + down*box.Height
}

func (v *viewer) click(selector string) {
	v.t.Helper()
	v.do(chromedp.MouseClickXY(v.locate(selector, 0.5, 0.5)))
}

// whileLive presses a button, and again if the page was stale just then. On a busy
// machine it can be, and it rightly drops the press.
func (v *viewer) whileLive(press func()) {
	v.t.Helper()
	v.await("a press while the page is live", func() bool {
		v.settle()
		inPage[bool](v, `addEventListener("click", () => window.taken = !document.body.matches(".stale"), {capture: true, once: true}), window.taken = false`)
		press()
		return inPage[bool](v, `window.taken`)
	})
}

// act clicks what moves the arm, and waits for the outcome.
func (v *viewer) act(selector string) {
	v.t.Helper()
	v.whileLive(func() { v.click(selector) })
	v.settle()
}

func (v *viewer) status() (status command.StatusReply) {
	v.t.Helper()
	v.robot.JSON(&status, "status")
	return status
}

// from returns how far the tool truly is from a point.
func (v *viewer) from(x, y, z float64) float64 {
	tx, ty, tz := v.world.Tool()
	return math.Hypot(math.Hypot(tx-x, ty-y), tz-z)
}

// throughCable leads the page's link through a relay, and returns what makes that
// drop everything without a word, as Wi-Fi does.
func (v *viewer) throughCable() *atomic.Bool {
	address, _ := url.Parse(v.url)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		v.t.Fatal(err)
	}
	v.t.Cleanup(func() { _ = listener.Close() })
	v.url = "http://" + listener.Addr().String() + address.Path
	cut := new(atomic.Bool)
	carry := func(to, from net.Conn) {
		if _, _ = io.Copy(lossy{to, cut}, from); !cut.Load() {
			_ = to.Close()
		}
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", address.Host); err == nil {
				go carry(near, far)
				go carry(far, near)
			}
		}
	}()
	return cut
}

type lossy struct {
	to  io.Writer
	cut *atomic.Bool
}

func (l lossy) Write(p []byte) (int, error) {
	if l.cut.Load() {
		return len(p), nil
	}
	return l.to.Write(p)
}
