package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/robotnode/robotnode/internal/command"
)

type lookCmd struct {
	File     string `arg:"" optional:"" help:"Where to save the JPEG. The default is a new file, look-DATE-TIME.jpg; with --json it is none."`
	Camera   string `help:"A camera's name, if there are several."`
	Grid     bool   `default:"true" negatable:"" help:"Draw the grid, the reach and the tip, if the camera is calibrated."`
	MaxWidth *int   `help:"The most pixels across. The default is 1024."`
}

func (c lookCmd) Run(a *app) error {
	client, err := a.folders.Find()
	if err != nil {
		return err
	}
	defer client.Close()
	var raw json.RawMessage
	if err := client.Call(a.ctx, command.Look, map[string]any{"camera": c.Camera, "grid": c.Grid, "max_width": c.MaxWidth}, &raw); err != nil {
		return err
	}
	var reply command.LookReply
	if err := json.Unmarshal(raw, &reply); err != nil {
		return err
	}
	path := cmp.Or(c.File, time.Now().Format("look-20060102-150405.000.jpg"))
	if c.File != "" || !a.json {
		if err := os.WriteFile(path, reply.JPEG, 0o644); err != nil {
			return fmt.Errorf("the picture was not saved: %w", err)
		}
	}
	if a.json {
		return a.printJSON(raw)
	}
	fmt.Fprintf(a.stdout, "%s  %dx%d\n", printable(path), reply.Width, reply.Height)
	if !reply.Calibrated {
		fmt.Fprintln(a.stderr, "Note:", printable(reply.Note))
	}
	return nil
}
