package cli

import "errors"

type mcpCmd struct{}

func (mcpCmd) Run(*app) error { return errors.ErrUnsupported }
