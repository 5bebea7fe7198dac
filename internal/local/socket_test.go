package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/robotnode/robotnode/node"
)

func TestTheSocket(t *testing.T) {
	for name, leaf := range map[string]string{"short": "s", "too long for an address": strings.Repeat("s", 150)} {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(t.TempDir(), leaf)
			if len(Socket(folder)) >= 100 && runtime.GOOS != "linux" {
				t.Skip("a long path needs /proc")
			}
			if err := os.Mkdir(folder, 0o700); err != nil {
				t.Fatal(err)
			}
			// A daemon that crashed has left its socket.
			crashed, err := Listen(Socket(folder))
			if err != nil {
				t.Fatal(err)
			}
			_ = crashed.Close()
			if _, err := (Folders{folder}).Find(); !errors.Is(err, ErrNotRunning) {
				t.Errorf("a dead socket gave %v", err)
			}

			listener, err := Listen(Socket(folder))
			if err != nil {
				t.Fatal(err)
			}
			var serving sync.WaitGroup
			t.Cleanup(serving.Wait)
			serving.Go(func() {
				(&Server{Commands: func(context.Context, Role) []node.Command { return []node.Command{{Name: "robot.echo", Handler: echo}} }}).Serve(t.Context(), listener)
			})
			if info, err := os.Stat(Socket(folder)); err != nil || info.Mode() != os.ModeSocket|0o660 {
				t.Errorf("%v, %v", info, err)
			}
			client, err := Folders{t.TempDir(), folder}.Find()
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			if err := client.Call(t.Context(), "robot.echo", nil, nil); err != nil || client.StateDir != folder {
				t.Errorf("%v, from %s", err, client.StateDir)
			}
		})
	}
}

func TestWhichDaemonsTheEnvironmentMeans(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "/state")
	for named, want := range map[string][]string{
		"":                    {ServiceStateDir, "/state/robotnode"},
		"'/my/robot'":         {"/my/robot"},
		ServiceStateDir + "/": {ServiceStateDir},
	} {
		if t.Setenv("ROBOT_STATE_DIR", named); !slices.Equal(Meant(), want) {
			t.Errorf("%q means %q", named, Meant())
		}
	}
	if got := Socket(ServiceStateDir + "/"); got != ServiceSocket {
		t.Errorf("the service's socket is %s", got)
	}
}
