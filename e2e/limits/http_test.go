//go:build linux

package limits

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// request makes a request that must work.
func request(client *http.Client, method, address string) error {
	r, err := http.NewRequest(method, address, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}

func newBrowser(t *testing.T) *http.Client {
	client := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 8}}
	t.Cleanup(client.CloseIdleConnections)
	return client
}

// tryHeaders sends a header at a server's limit, and one with no end.
func tryHeaders(t *testing.T, page *url.URL, limit int) {
	t.Helper()
	start := "GET " + page.Path + " HTTP/1.1\r\nHost: " + page.Host + "\r\nCookie: a"
	refusal(t, exchange(dial(t, "tcp", page.Host), strings.NewReader(padded(start, limit-4)+"\r\n\r\n")), "200 OK")
	refusal(t, exchange(dial(t, "tcp", page.Host), endless(start)), "431 Request Header Fields Too Large")
}

func TestTheView(t *testing.T) {
	t.Parallel()
	r := started(t)
	view := r.Command("--json", "view", "--listen", "127.0.0.1:0")
	out := must(view.StdoutPipe())(t)
	launch(t, view)
	var said struct{ URL string }
	if err := json.NewDecoder(out).Decode(&said); err != nil {
		t.Fatal(err)
	}
	page := must(url.Parse(said.URL))(t)
	tryHeaders(t, page, 16*kib)

	// ask opens a page, and returns its first reply. A page must answer pings to keep its seat.
	ask := func(message string) error {
		socket, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(said.URL, "http")+"link", nil)
		if err != nil {
			return err
		}
		t.Cleanup(func() { _, _ = response.Body.Close(), socket.Close() })
		// A pong that cannot be sent must not hide why the link was closed.
		socket.SetPingHandler(func(string) error { _ = socket.WriteControl(websocket.PongMessage, nil, time.Time{}); return nil })
		_ = socket.SetReadDeadline(time.Now().Add(patience))
		_ = socket.WriteMessage(websocket.TextMessage, []byte(message)) // the reply says why it failed
		_, reply, err := socket.ReadMessage()
		go func() { _, _, _ = socket.ReadMessage() }()
		return errors.Join(err, fmt.Errorf("%.200s", reply))
	}
	const frame = `{"id":1,"command":"view.frame"`
	refusal(t, ask(padded(frame, 4*kib)+"}"), "message too big")
	refusal(t, ask(`{"id":1,"command":"robot.move","params":`+nested("[", "]", 2000)+"}"), "more than 32 deep")
	// That page is still open. The one before has left, or is about to.
	for seated := 1; ; seated++ {
		if reply := ask(padded(frame, 4*kib-1) + "}"); !strings.Contains(reply.Error(), `"result"`) || seated == 80 {
			if refusal(t, reply, "8 pages are open, which is the limit"); seated < 7 {
				t.Errorf("only %d were seated", seated)
			}
			break
		}
	}
	for range 1000 {
		dial(t, "tcp", page.Host)
	}
	browser := newBrowser(t)
	stopsAmid(t, r, 8,
		func() error { return request(browser, http.MethodGet, said.URL) },
		func() error { return request(browser, http.MethodPost, said.URL+"stop") })
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	// A loopback address to itself, so that no other test takes the port meanwhile.
	free := must(net.Listen("tcp", "127.0.94.64:0"))(t)
	page := &url.URL{Scheme: "http", Host: free.Addr().String(), Path: "/metrics"}
	_ = free.Close()
	r := started(t, "ROBOT_METRICS="+page.Host)
	tryHeaders(t, page, 8*kib)
	scraper := newBrowser(t)
	stopsAmid(t, r, 8,
		func() error { return request(scraper, http.MethodGet, page.String()) },
		func() error { _, err := r.CLI("stop"); return err })
	for range 1000 {
		dial(t, "tcp", page.Host)
	}
	serves(t, r)
	if open := must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", r.PID())))(t); len(open) > 100 {
		t.Errorf("idle clients hold %d descriptors", len(open))
	}
}
