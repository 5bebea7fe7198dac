package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Program is something that speaks the protocol.
type Program struct {
	Name string
	// Run runs it until it exits or ctx ends.
	Run func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error
}

// Executable returns the program at a path, or of that name in PATH. It runs with
// this process's environment, less the gateway's credentials.
func Executable(name string) (Program, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return Program{}, fmt.Errorf("%w. Give each program as the path of an executable file, such as ./scale.py "+
			"(with a #! line, after chmod +x); for arguments, wrap it in a script", err)
	}
	if err := hideProcess(); err != nil {
		return Program{}, fmt.Errorf("hide the gateway's credentials from programs: %w", err)
	}
	return Program{filepath.Base(path), func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
		cmd := exec.CommandContext(ctx, path)
		cmd.Env, cmd.Stdout, cmd.Stderr = environment(os.Environ()), stdout, stderr
		// A group of its own lets us end whatever it has started, too.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		signal := func(s syscall.Signal) error { return syscall.Kill(-cmd.Process.Pid, s) }
		cmd.Cancel, cmd.WaitDelay = func() error { return signal(syscall.SIGTERM) }, exitGrace
		// As cmd.Stdin, the reader would hold up Wait until its next line.
		in, err := cmd.StdinPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(in, stdin) // it fails when the program has gone, which Wait reports
			in.Close()
		}()
		err = cmd.Wait()
		_ = signal(syscall.SIGKILL) // usually no one is left
		if errors.Is(err, exec.ErrWaitDelay) {
			return nil
		}
		return err
	}}, nil
}

// environment drops the gateway's settings and what systemd meant for the bridge.
func environment(own []string) []string {
	kept := slices.DeleteFunc(own, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "OPENCLAW_") || name == "CREDENTIALS_DIRECTORY" || name == "NOTIFY_SOCKET"
	})
	// Python otherwise holds back what it prints to a pipe.
	return append(kept, "PYTHONUNBUFFERED=1")
}
