package cli

import "errors"

type pluginCmd struct{}

func (pluginCmd) Run(*app) error { return errors.ErrUnsupported }
