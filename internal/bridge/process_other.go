//go:build !linux

package bridge

func hideProcess() error { return nil }
