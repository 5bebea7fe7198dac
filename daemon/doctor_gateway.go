package daemon

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/robotnode/robotnode/internal/doctor"
	"github.com/robotnode/robotnode/internal/robot"
	"github.com/robotnode/robotnode/internal/store"
	"github.com/robotnode/robotnode/node"
)

const (
	// A gateway locks an address out after about ten refused or unapproved logins in
	// a minute, and one try can present three credentials.
	loginEvery   = 30 * time.Second
	loginTimeout = 8 * time.Second
	loginVersion = 1
)

// lastLogin is the latest try that a gateway may have counted against the robot.
type lastLogin struct {
	Version int         `json:"version"`
	At      time.Time   `json:"at"`
	Status  node.Status `json:"status"`
}

// tryGateway says how a daemon would fare with the gateway. The caller holds the
// state folder's lock, so no daemon is connected with its identity.
func (i *instance) tryGateway(ctx context.Context) node.Status {
	if i.gateway.node == nil {
		return i.gateway.status()
	}
	if filepath.Dir(i.config.Identity) != filepath.Clean(i.config.StateDir) {
		return node.Status{State: doctor.StateNotTried, Detail: "a login could displace another program that uses ROBOT_IDENTITY, so start the robot first"}
	}
	path := filepath.Join(i.config.StateDir, "doctor-login.json")
	var last lastLogin
	if err := store.Load(path, loginVersion, &last); err != nil {
		return node.Status{State: doctor.StateNotTried, Detail: err.Error()}
	}
	if age := time.Since(last.At); age >= 0 && age < loginEvery && last.Status.URL == i.gateway.status().URL {
		last.Status.Detail += fmt.Sprintf(" (as found %v ago; to avoid a lock-out, the next try is in %v)", age.Round(time.Second), (loginEvery - age).Round(time.Second))
		return last.Status
	}
	status := i.gateway.logInOnce(ctx)
	if status.State == node.StateRefused || status.State == node.StateWaiting {
		if err := store.Save(path, lastLogin{loginVersion, time.Now(), status}); err != nil {
			status.Detail += fmt.Sprintf(" (wait %v before you try again: %v)", loginEvery, err)
		}
	}
	return status
}

// logInOnce connects as the daemon would, so that a pairing request is the right
// one, and hangs up at the first news. It carries out no command meanwhile.
func (g *gateway) logInOnce(ctx context.Context) (status node.Status) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// A deadline would reach the connection too, and look like the gateway's fault.
	defer time.AfterFunc(loginTimeout, hangUp).Stop()
	commands := slices.Clone(g.commands)
	for n := range commands {
		commands[n].Handler = func(context.Context, node.Call) (any, error) {
			return nil, node.Errorf(string(robot.NotReady), "the robot is being checked, and is not running")
		}
	}
	var probe *node.Node
	options := g.options
	status = g.status()
	options.NoReconnect, options.OnEvent = true, func(node.Event) {
		if ctx.Err() == nil {
			status = probe.Status()
			hangUp()
		}
	}
	probe, err := node.New(options, commands...)
	if err != nil {
		return node.Status{State: node.StateRefused, Detail: err.Error()}
	}
	_ = probe.Run(ctx) // Its error repeats the status.
	return status
}
