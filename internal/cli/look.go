package cli

import "errors"

type lookCmd struct{}

func (lookCmd) Run(*app) error { return errors.ErrUnsupported }
