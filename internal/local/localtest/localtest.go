// Package localtest has what a daemon needs to run on fake time: a listener in memory,
// and a sleep for its control loop.
package localtest

import (
	"net"
	"sync"
	"time"
)

// Listener accepts the far ends of the pipes that Dial makes.
type Listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// Listen returns an open listener.
func Listen() *Listener { return &Listener{conns: make(chan net.Conn), closed: make(chan struct{})} }

// Dial waits to be accepted. It fails only once the listener is closed.
func (l *Listener) Dial() (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Accept waits for a Dial.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close leaves the connections open, as a real listener's does.
func (l *Listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

// Addr returns a loopback address, on which nothing is opened.
func (l *Listener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 8377} }

// Ticks returns a sleep for one control loop, which makes each tick late by some
// nanoseconds of its own. Otherwise a test's sleep would end at the very instant of
// a tick, and chance would say which came first.
func Ticks() func(time.Duration) {
	var late time.Duration
	return func(d time.Duration) {
		late = late%9973 + 1
		time.Sleep(d + late)
	}
}
