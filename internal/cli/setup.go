package cli

import "errors"

type setupCmd struct{}

func (setupCmd) Run(*app) error { return errors.ErrUnsupported }
