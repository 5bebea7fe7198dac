package cli

import (
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/robotnode/robotnode/daemon"
)

type runCmd struct{}

func (runCmd) Run(a *app) error {
	settings, err := daemon.ConfigFromEnv()
	if err != nil {
		return err
	}
	return daemon.Run(a.ctx, settings, daemon.Options{Log: a.logger()})
}

// logger logs to standard error, leaving the time to the journal if that is where it goes.
func (a *app) logger() *slog.Logger {
	var options slog.HandlerOptions
	if os.Getenv("JOURNAL_STREAM") != "" {
		options.ReplaceAttr = func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attr
		}
	}
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stderr, &options))
	}
	return slog.New(slog.NewTextHandler(a.stderr, &options))
}

type versionCmd struct{}

func (versionCmd) Run(a *app) error {
	if a.json {
		return a.printJSON(map[string]string{"version": daemon.Version, "os": runtime.GOOS, "arch": runtime.GOARCH})
	}
	_, err := fmt.Fprintf(a.stdout, "robotnode %s %s/%s\n", daemon.Version, runtime.GOOS, runtime.GOARCH)
	return err
}
