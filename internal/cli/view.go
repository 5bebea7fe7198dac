package cli

import "errors"

type viewCmd struct{}

func (viewCmd) Run(*app) error { return errors.ErrUnsupported }
