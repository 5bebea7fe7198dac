package node_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/nodetest"
)

func TestFirstConnectionSaysHowToApproveOnce(t *testing.T) {
	eachVersion(t, nodetest.Options{Pairing: true}, func(t *testing.T, r *rig) {
		r.start()
		pass(time.Minute)
		s := r.Status()
		r.expect(node.StateWaiting, s.DeviceID, "`openclaw devices approve "+s.RequestID+"`")
		if events := r.seen(node.EventWaiting); r.logged("\n") != 1 || r.logged(s.Detail) != 1 || len(events) != 1 || events[0].RequestID != s.RequestID {
			t.Errorf("%d lines and the events %+v", r.logged("\n"), events)
		}
		r.gw.Approve()
		pass(10 * time.Second)
		r.gw.Approve()
		r.expectWorking()
	})
}

func TestTenMinutesWithoutApproval(t *testing.T) {
	eachVersion(t, nodetest.Options{Pairing: true}, func(t *testing.T, r *rig) {
		r.opts.MaxReconnects = 1
		r.start()
		for range 600 {
			pass(time.Second)
			r.expect(node.StateWaiting, r.opts.Identity.ID())
		}
		// The request expires after five minutes, and its successor is announced.
		if tries, lines := len(r.gw.Logins()), r.logged("\n"); tries > 100 || lines != 2 {
			t.Errorf("%d attempts and %d lines", tries, lines)
		}
	})
}

func TestStaysConnectedWhileCommandsAwaitApproval(t *testing.T) {
	withRig(t, nodetest.Options{Pairing: true}, func(t *testing.T, r *rig) {
		r.start()
		r.gw.Approve()
		pass(10 * time.Minute)
		r.expect(node.StateWaiting, "openclaw nodes approve")
		if r.Status().Reconnects != 0 || r.logged("nodes approve") != 1 || len(r.gw.Tools()) != 0 {
			t.Errorf("%+v, tools %v", r.Status(), r.gw.Tools())
		}
		if err := r.Emit(t.Context(), "x", nil); err == nil {
			t.Error("an event was accepted before approval")
		}
		// A link that keeps failing meanwhile must not earn a lock-out.
		for range 120 {
			r.gw.Cut()
			r.gw.DropStale()
			r.gw.Restore()
			pass(time.Second)
		}
		pass(10 * time.Second)
		r.gw.Approve()
		r.expectWorking()
	})
}

func TestAllowListSetAfterConnecting(t *testing.T) {
	withRig(t, nodetest.Options{Pairing: true, Allow: []string{}}, func(t *testing.T, r *rig) {
		r.start()
		r.gw.Approve()
		pass(3 * time.Second)
		r.gw.Approve()
		pass(10*time.Minute + 10*time.Second)
		r.expect(node.StateWaiting, `gateway.nodes.commands.allow '["echo","wait"]'`)
		if lines := r.logged("\n"); lines > 5 {
			t.Errorf("%d lines", lines)
		}
		r.gw.Allow("echo")
		pass(35 * time.Second)
		r.gw.Approve()
		pass(3 * time.Second)
		r.expectWorking()
		// The owner may have meant to leave one out.
		r.expect(node.StateConnected, "does not allow wait")
		before := r.Status().Reconnects
		if pass(10 * time.Minute); r.Status().Reconnects != before {
			t.Error("the node went on reconnecting")
		}
	})
}

func TestAllowListSetLateForANodeWithUnlistedCommands(t *testing.T) {
	withRig(t, nodetest.Options{Pairing: true, Allow: []string{}}, func(_ *testing.T, r *rig) {
		r.start(node.Command{Name: "snap", Unlisted: true, Handler: func(context.Context, node.Call) (any, error) { return nil, nil }})
		r.gw.Approve()
		pass(3 * time.Second)
		r.gw.Approve()
		pass(10 * time.Second)
		r.expect(node.StateWaiting, "allows none")
		r.gw.Allow("snap", "echo", "wait")
		pass(35 * time.Second)
		r.gw.Approve()
		r.expectWorking()
	})
}

func TestSharedTokenTravelsOnlyWhenNeeded(t *testing.T) {
	withRig(t, nodetest.Options{Token: "shared-secret"}, func(t *testing.T, r *rig) {
		r.start()
		id, url := r.opts.Identity, r.Status().URL
		first := id.Token(url)
		r.gw.Restart(nodetest.Options{})
		pass(time.Second)
		r.gw.Remove(id.ID())
		pass(time.Second)
		r.expectWorking()
		want := []nodetest.Login{{Token: "shared-secret"}, {DeviceToken: first}, {DeviceToken: first}, {Token: "shared-secret"}}
		if got := r.gw.Logins(); !slices.Equal(got, want) || id.Token(url) == first || id.Token(url) == "" {
			t.Errorf("logins %+v", got)
		}

		r.gw.Remove(id.ID())
		r.gw.Restart(nodetest.Options{Token: "changed"})
		pass(time.Hour)
		r.expect(node.StateRefused, "stored device token, and then OPENCLAW_GATEWAY_TOKEN")
		if r.logged("OPENCLAW_GATEWAY_TOKEN to") != 1 || r.logged("locked") != 0 {
			t.Error("want the advice once, and no lock-out")
		}
	})
}

func TestPassword(t *testing.T) {
	withRig(t, nodetest.Options{Password: "open sesame"}, func(_ *testing.T, r *rig) {
		r.start()
		r.expectWorking()
	})
}

func TestSetupCode(t *testing.T) {
	withRig(t, nodetest.Options{Pairing: true}, func(t *testing.T, r *rig) {
		r.opts.URL, r.opts.Token = "", ""
		if _, err := node.New(r.opts); !errors.Is(err, node.ErrNoCredentials) {
			t.Fatal(err)
		}
		r.opts.SetupCode = "oc-pair://" + r.gw.SetupCode() + "\n"
		for range 2 {
			r.start()
			r.expectWorking()
			_ = r.stop()
		}
		r.gw.Remove(r.opts.Identity.ID())
		r.start()
		r.expect(node.StateRefused, "OPENCLAW_SETUP_CODE (a code works once")
	})
}

func TestLockOutIsWaitedOut(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		good := r.opts.Token
		r.opts.Token = "mistyped"
		for range 10 {
			r.start()
			_ = r.stop()
		}
		r.opts.Token = good
		r.start()
		pass(299 * time.Second)
		r.expect(node.StateRefused, "locked", "5m0s")
		if tries := len(r.gw.Logins()); tries != 11 {
			t.Errorf("%d logins", tries)
		}
		pass(2 * time.Second)
		r.expectWorking()
	})
}

func TestProtocolChanges(t *testing.T) {
	withRig(t, nodetest.Options{Version: nodetest.March}, func(t *testing.T, r *rig) {
		r.start()
		for protocol, advice := range map[int]string{
			2: "protocol 2 and this node speaks 3 to 4: upgrade the gateway",
			5: "protocol 5 and this node speaks 3 to 4: upgrade this node",
		} {
			r.gw.Restart(nodetest.Options{Protocol: protocol})
			pass(10 * time.Second)
			r.expect(node.StateRefused, advice)
		}
		r.gw.Restart(nodetest.Options{Version: nodetest.May})
		pass(10 * time.Second)
		r.expectWorking()
		connected, gone := r.seen(node.EventConnected), r.seen(node.EventDisconnected)
		if connected[0].Protocol != 3 || connected[1].Protocol != 4 || !slices.Contains(connected[1].Methods, "node.event") ||
			gone[0].Code != 1012 || gone[0].Reason != "service restart" || r.Status().Reconnects != 1 {
			t.Errorf("%+v, %+v", connected, gone)
		}
	})
}

// The bubble fails the test if any goroutine is left.
func TestAThousandFailures(t *testing.T) {
	withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		r.start()
		random := rand.New(rand.NewPCG(1, 2))
		failures := []nodetest.Failure{nodetest.Refusing, nodetest.BadGateway, nodetest.Restarting, nodetest.Starting}
		for outage := 1; len(r.seen(node.EventError)) < 1000; outage++ {
			r.gw.Fail(nodetest.Refusing)
			r.gw.Restart(nodetest.Options{})
			for range random.IntN(100) {
				r.gw.Fail(failures[random.IntN(len(failures))])
				pass(time.Duration(random.IntN(8000)) * time.Millisecond)
			}
			r.gw.Fail(nodetest.Healthy)
			pass(10 * time.Second)
			r.expectWorking()
			if lines := r.logged("\n"); lines > 1+4*outage {
				t.Fatalf("%d lines for %d outages", lines, outage)
			}
		}
	})
}

func TestEveryStageTimesOut(t *testing.T) {
	for name, block := range map[string]func(*nodetest.Gateway){
		"dial":    (*nodetest.Gateway).Cut,
		"upgrade": func(g *nodetest.Gateway) { g.Fail(nodetest.Mute) },
		"frozen":  (*nodetest.Gateway).Freeze,
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
				block(r.gw)
				r.start()
				r.expect(node.StateConnecting)
				pass(11 * time.Second)
				r.expect(node.StateReconnecting, "cannot reach the gateway")
				if start := time.Now(); r.stop() != nil || time.Since(start) > 0 {
					t.Errorf("stopping took %v", time.Since(start))
				}
			})
		})
	}
}

func TestReconnectionLimits(t *testing.T) {
	for attempts, limit := range map[int]func(*node.Options){
		0: func(o *node.Options) { o.NoReconnect = true },
		3: func(o *node.Options) { o.MaxReconnects = 3 },
	} {
		withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
			limit(&r.opts)
			r.start()
			if err := r.Run(t.Context()); err == nil {
				t.Error("a second Run was accepted")
			}
			r.gw.Fail(nodetest.BadGateway)
			r.gw.Restart(nodetest.Options{})
			pass(time.Minute)
			r.expect(node.StateStopped)
			events, err := r.seen(node.EventReconnecting), r.stop()
			if err == nil || len(events) != attempts || attempts > 0 && (events[attempts-1].Attempt != attempts || !strings.Contains(err.Error(), "502")) {
				t.Errorf("%v after %+v", err, events)
			}
		})
	}
}

func TestDeadLinksAreNoticed(t *testing.T) {
	cut, freeze := (*nodetest.Gateway).Cut, (*nodetest.Gateway).Freeze
	for name, tc := range map[string]struct {
		fault               func(*nodetest.Gateway)
		busy                bool
		linkTimeout, within time.Duration
	}{
		"cut":        {cut, true, 0, 3 * time.Second},
		"cut, wired": {cut, true, 500 * time.Millisecond, 500 * time.Millisecond},
		"frozen":     {freeze, true, 0, 6 * time.Second},
		"idle":       {cut, false, 0, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			for phase := time.Duration(0); phase < 3*time.Second; phase += 370 * time.Millisecond {
				withRig(t, nodetest.Options{}, func(t *testing.T, r *rig) {
					r.opts.LinkTimeout = tc.linkTimeout
					r.start()
					if tc.busy {
						r.begin(t.Context(), "wait")
					}
					pass(phase)
					tc.fault(r.gw)
					pass(tc.within)
					r.expect(node.StateReconnecting)
					if tc.busy && !errors.Is(<-r.ended, node.ErrLinkLost) {
						t.Error("the call did not end with ErrLinkLost")
					}
					r.gw.Restore()
					pass(10 * time.Second)
					r.expectWorking()
				})
			}
		})
	}
}

func TestAStallDisturbsNothing(t *testing.T) {
	eachVersion(t, nodetest.Options{}, func(t *testing.T, r *rig) {
		r.opts.LinkTimeout = 500 * time.Millisecond
		r.start()
		for i := range 40 {
			if i == 20 {
				r.begin(t.Context(), "wait", nodetest.WithTimeout(0))
			}
			pass(1130 * time.Millisecond)
			r.gw.Freeze()
			pass(4 * time.Second)
			r.gw.Restore()
		}
		if r.expectWorking(); len(r.ended) > 0 || r.Status().Reconnects > 0 {
			t.Errorf("%+v", r.Status())
		}
	})
}

func TestStaleSocketClosingLate(t *testing.T) {
	eachVersion(t, nodetest.Options{}, func(_ *testing.T, r *rig) {
		r.start()
		r.gw.Cut()
		r.gw.Restore()
		pass(20 * time.Second)
		r.expectWorking()
		r.gw.DropStale()
		pass(time.Second)
		r.expectWorking()
	})
}
