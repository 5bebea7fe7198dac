// Lamp is a small OpenClaw node. It gives the agent one tool, lamp_set.
package main

import (
	"context"
	"log"

	"github.com/robotnode/robotnode/node"
)

type setting struct {
	Brightness int `json:"brightness" min:"0" max:"100" jsonschema:"percent; 0 is off"`
}

func set(_ context.Context, _ node.Call, s setting) (setting, error) {
	log.Printf("the lamp is at %d%%", s.Brightness)
	return s, nil
}

func main() {
	opts, err := node.OptionsFromEnv()
	if err != nil {
		log.Fatal(err)
	}
	lamp, err := node.New(opts, node.Typed(node.Command{Name: "lamp.set", Description: "Set the lamp's brightness."}, set))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(lamp.Run(context.Background()))
}
