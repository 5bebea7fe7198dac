package cli

import "errors"

type bridgeCmd struct{}

func (bridgeCmd) Run(*app) error { return errors.ErrUnsupported }
