package plugin_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/robotnode/robotnode/node"
	"github.com/robotnode/robotnode/node/plugin"
)

func ExampleWrite() {
	dir, err := os.MkdirTemp("", "lamp-plugin")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	// These are the commands that the node serves. A plugin does not use their handlers.
	commands := []node.Command{
		{Name: "lamp.fade", Description: "Fade the lamp out slowly.", Timeout: time.Minute},
		{Name: "lamp.stop", Description: "End a fade."},
	}

	err = plugin.Write(dir, plugin.Options{
		ID:    "lamp",
		Nodes: []plugin.Node{{Name: "desk"}},
		Stop:  "lamp.stop",
		Chat:  plugin.Chat{Name: "lamp", Verbs: []plugin.Verb{{Name: "stop", Command: "lamp.stop"}}},
	}, commands...)

	fmt.Println(err)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		fmt.Println(file.Name())
	}
	// Output:
	// <nil>
	// index.js
	// openclaw.plugin.json
	// package.json
	// plugin-data.json
}
