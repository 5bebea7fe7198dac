//go:build linux

package limits

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/robotnode/robotnode/e2e/binary"
)

const mcpGreeting = `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"limits","version":"0"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func toolCall(id, name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", id, strings.ReplaceAll(name, ".", "_"), arguments)
}

func TestMCP(t *testing.T) {
	t.Parallel()
	r := started(t)
	server := r.Command("mcp")
	in, out := must(server.StdinPipe())(t), must(server.StdoutPipe())(t)
	server.Stderr = t.Output()
	launch(t, server)
	replies := bufio.NewScanner(out)
	// ask sends lines, and returns the reply to the one with an id.
	ask := func(lines, id string) error {
		go func() { _, _ = io.WriteString(in, lines) }()
		for replies.Scan() {
			if strings.Contains(replies.Text(), `"id":"`+id+`"`) {
				return errors.New(replies.Text())
			}
		}
		t.Fatalf("no reply to %s: %v", id, replies.Err())
		return nil
	}
	refusal(t, ask(mcpGreeting+toolCall("first", "robot.status", padded("{", 1000*kib)+"}"), "first"), "joints_deg")
	calls := 0
	tryParameters(t, func(name, params string) error {
		calls++
		id := fmt.Sprint("call", calls)
		return ask(toolCall(id, name, params), id)
	})
	stopsAction(t, r, func() {
		refusal(t, ask(numbered(toolCall("#", "robot.status", "{}"), 10_000)+toolCall("stop", "robot.stop", "{}"), "stop"), "position")
	})

	// A line that cannot be read has no id to answer, so it ends the session.
	for want, line := range map[string]io.Reader{
		"exceeded the configured maximum": endless(mcpGreeting + `{"jsonrpc":"`),
		"exceeded max depth":              strings.NewReader(mcpGreeting + toolCall("deep", "robot.move", nested("[", "]", 400_000))),
	} {
		server := r.Command("mcp")
		server.Stdin = line
		refuses(t, server, want)
	}
	serves(t, r)
}

func TestAnMCPClientThatTakesNoRepliesCanStillStop(t *testing.T) {
	t.Parallel()
	r := started(t)
	server := r.Command("mcp")
	in, out := must(server.StdinPipe())(t), must(server.StdoutPipe())(t)
	launch(t, server)
	must(io.WriteString(in, mcpGreeting))(t)
	must(bufio.NewReader(out).ReadString('\n'))(t)
	stopsAction(t, r, func() {
		// In batches, so that replies are ready and blocked before the limit is reached.
		for batch := range 200 {
			must(io.WriteString(in, numbered(toolCall(fmt.Sprint(batch, "-#"), "robot.status", "{}"), 50)))(t)
			time.Sleep(10 * time.Millisecond)
		}
		must(io.WriteString(in, toolCall("stop", "robot.stop", "{}")))(t)
	})
}

func TestTheBridge(t *testing.T) {
	t.Parallel()
	r, folder := capped(t), t.TempDir()
	gateway := connect(t, r)
	register := func(name, schema string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","method":"tools.register","params":{"name":%q,"description":"A tool.","schema":%s}}`+"\n", name, schema)
	}
	schema := func(levels int) string {
		return strings.Repeat(`{"not":`, levels-1) + "{}" + strings.Repeat("}", levels-1)
	}
	answer := func(size int) string {
		const start, end = `{"jsonrpc":"2.0","id":1,"result":{"content":"`, `"}}`
		return "cat " + text(padded(start, size-len(end))+end+"\n").at(t, filepath.Join(folder, fmt.Sprint(size)))
	}
	// Each program registers a tool of its own name, and whatever more it has. Called, it runs a command.
	programs := map[string]struct{ more, command, want string }{
		"full":     {register("large", "{"+padded("", 16*kib-2)+"}") + register("deep", schema(32)), answer(mib), "success"},
		"long":     {"", answer(mib + 1), "a line of over 1048576 bytes"},
		"endless":  {"", "cat /dev/zero", "a line of over 1048576 bytes"},
		"junk":     {"", "yes junk", "over 100 lines a second"},
		"noisy":    {"", "yes noise >&2 & " + answer(100), "success"},
		"schemas":  {register("larger", "{"+padded("", 900*kib)+"}") + strings.Repeat(register("deeper", schema(2000)), 50), answer(100), "success"},
		"numerous": {numbered(register("t#", "{}"), 320), answer(100), "success"},
	}
	var paths []string
	for name, p := range programs {
		path := filepath.Join(folder, name)
		script := fmt.Sprintf("#!/bin/sh\ncat %s\nread -r _\n%s\nread -r _\n", text(register(name, "{}")+p.more).at(t, path+".tools"), p.command)
		if err := errors.Join(text(script)(path), os.Chmod(path, 0o700)); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	refuses(t, r.Command(slices.Concat([]string{"bridge"}, slices.Repeat(paths[:1], 160))...), "1 to 16 programs")

	bridge, logPath := r.Command(append([]string{"bridge"}, paths...)...), filepath.Join(folder, "log")
	log := must(os.Create(logPath))(t)
	defer log.Close()
	bridge.Stderr = log
	launch(t, bridge)
	for _, want := range []string{"command=ext.large", "command=ext.deep\n", "larger is over 16384 bytes", "nested more than 32 deep", "may have 18 tools"} {
		binary.Await(t, "the log to say "+want, func() bool { return strings.Contains(string(must(os.ReadFile(logPath))(t)), want) })
	}
	for name, p := range programs {
		var reply []byte
		var err error
		binary.Await(t, "the gateway to have "+name, func() bool {
			reply, err = gateway.Invoke(t.Context(), "ext."+name, "{}")
			return !strings.Contains(fmt.Sprint(err), "NOT_CONNECTED") && !strings.Contains(fmt.Sprint(err), "not allowed")
		})
		refusal(t, errors.Join(err, fmt.Errorf("%.100s", reply)), p.want)
	}
	if err := errors.Join(bridge.Process.Signal(syscall.SIGTERM), bridge.Wait()); err != nil {
		t.Errorf("the bridge did not last: %v", err)
	}
}
