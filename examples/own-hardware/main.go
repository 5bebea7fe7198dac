// Command own-hardware is robotnode with servos and a sensor of its own. From this
// folder, `go run .` starts it, and the robotnode command line then works as usual.
package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/robotnode/robotnode/daemon"
	"github.com/robotnode/robotnode/hw/sensors"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	config, err := daemon.ConfigFromEnv()
	if err == nil {
		config.Arm = cmp.Or(config.Arm, "arm.toml")
		err = daemon.Run(ctx, config, hardware(newStandIn(ids)))
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// ids has the servo of each joint in arm.toml, and then that of the jaws.
var ids = []byte{11, 12, 13, 14, 15}

func hardware(b bus) daemon.Options {
	return daemon.Options{
		Bank:    newBank(b, ids),
		Sensors: map[string]sensors.Sensor{"room": sensors.FromEnv(thermometer{})},
	}
}
