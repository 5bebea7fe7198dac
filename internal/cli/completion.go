package cli

import "errors"

type completionCmd struct{}

func (completionCmd) Run(*app) error { return errors.ErrUnsupported }
