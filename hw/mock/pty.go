package mock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// ServePTY puts the bus behind a pseudo-terminal, so that another process can use
// it as a serial port, in real time. It calls ready with the terminal's path, and
// serves until ctx ends, which is no error, or the bus is unplugged. Programs may
// open and close the path any number of times meanwhile.
func (b *ServoBus) ServePTY(ctx context.Context, ready func(path string)) error {
	port, err := b.open()
	if err != nil {
		return err
	}
	defer port.Close()
	master, tty, err := pty.Open()
	if err != nil {
		return fmt.Errorf("opening a pseudo-terminal: %w", err)
	}
	defer master.Close()
	// While this end is held open, the terminal outlives each program that uses it.
	defer tty.Close()
	if _, err := term.MakeRaw(int(tty.Fd())); err != nil {
		return fmt.Errorf("setting up %s: %w", tty.Name(), err)
	}
	ready(tty.Name())

	group, running := errgroup.WithContext(ctx)
	sent := make(chan struct{}, 1)
	group.Go(func() error { return port.takeRequests(running, master, sent) })
	group.Go(func() error {
		// The master may be in blocking mode, where only a byte ends a read.
		defer func() { _, _ = tty.Write([]byte{0}) }()
		return port.giveReplies(running, master, tty, sent)
	})
	if err := group.Wait(); ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	return nil
}

func (p *servoPort) takeRequests(ctx context.Context, master *os.File, sent chan<- struct{}) error {
	buf := make([]byte, 1024)
	for ctx.Err() == nil {
		n, err := master.Read(buf)
		if err != nil {
			return err
		}
		if _, err := p.Write(buf[:n]); err != nil {
			return err
		}
		select {
		case sent <- struct{}{}:
		default:
		}
	}
	return ctx.Err()
}

func (p *servoPort) giveReplies(ctx context.Context, master, tty *os.File, sent <-chan struct{}) error {
	buf := make([]byte, 1024)
	due := time.NewTimer(0)
	for {
		due.Reset(p.wait())
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-sent:
		case <-due.C:
		}
		// A real port forgets exclusive mode when its user is killed. This one would
		// keep it, since it is never closed, and refuse the next user.
		if err := unix.IoctlSetInt(int(tty.Fd()), unix.TIOCNXCL, 0); err != nil {
			return err
		}
		n, err := p.take(buf)
		if err == nil && n > 0 {
			_, err = master.Write(buf[:n])
		}
		if err != nil {
			return err
		}
	}
}
