package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/robotnode/robotnode/e2e/binary"
	"github.com/robotnode/robotnode/node"
)

// serve starts one of the program's servers, until the test ends.
func serve(t *testing.T, cmd *exec.Cmd) (io.Writer, *json.Decoder) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr, cmd.Start()))
	t.Cleanup(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	return in, json.NewDecoder(out)
}

// page does what the live view's page does.
type page struct {
	url     string
	socket  *websocket.Conn
	replies chan error
}

func openView(t *testing.T, robot *binary.Robot) *page {
	_, out := serve(t, robot.Command("--json", "view", "--listen", "127.0.0.1:0"))
	var served struct{ URL string }
	must(t, out.Decode(&served))
	socket, response, err := new(websocket.Dialer).Dial("ws"+strings.TrimPrefix(served.URL, "http")+"link", nil)
	must(t, err)
	must(t, response.Body.Close())
	t.Cleanup(func() { _ = socket.Close() })
	p := &page{served.URL, socket, make(chan error, 1)}
	go func() { // only a socket that is being read answers pings
		for {
			var reply struct{ Error *node.Error }
			switch err := socket.ReadJSON(&reply); {
			case err != nil:
				p.replies <- err
				return
			case reply.Error != nil:
				p.replies <- reply.Error
			default:
				p.replies <- nil
			}
		}
	}()
	return p
}

func (p *page) call(name, params string) error {
	if err := p.socket.WriteJSON(map[string]any{"id": 1, "command": name, "params": json.RawMessage(params)}); err != nil {
		return err
	}
	return <-p.replies
}

func (p *page) stop() error {
	response, err := http.Post(p.url+"stop", "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return errors.New(string(text))
	}
	return nil
}

// openMCP starts `robotnode mcp`, and returns a way to call its tools.
func openMCP(t *testing.T, robot *binary.Robot) func(name, params string) error {
	in, out := serve(t, robot.Command("mcp"))
	id := 0
	request := func(method, params string) error {
		id++
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		var reply struct {
			Error  json.RawMessage
			Result struct {
				IsError bool
				Content json.RawMessage
			}
		}
		if err := out.Decode(&reply); err != nil || reply.Error == nil && !reply.Result.IsError {
			return err
		}
		return fmt.Errorf("%s%s", reply.Error, reply.Result.Content)
	}
	must(t, request("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"0"}}`))
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return func(name, params string) error {
		return request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, strings.ReplaceAll(name, ".", "_"), params))
	}
}
