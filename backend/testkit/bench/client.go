package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"time"
)

type object = map[string]any

const revision = "2025-06-18"

// client is the least that speaks MCP. It times a request from its first byte to the reply's last, so what a
// real client would spend on decoding a reply is counted against no server.
type client struct {
	run *run
	// exchange sends a message, and returns the response if it is a request.
	exchange func(message []byte, isRequest bool) ([]byte, error)
	lastID   int

	pid   int
	log   string // the file with the server's standard error
	close func()
}

// reply is a response, not yet decoded.
type reply struct {
	line []byte
	took time.Duration
}

// spawn starts a server on stdio, and initializes a session.
func (r *run) spawn(cmd *exec.Cmd) *client {
	in, err := cmd.StdinPipe()
	r.must(err)
	out, err := cmd.StdoutPipe()
	r.must(err)
	c := r.start(cmd)
	lines := bufio.NewReaderSize(out, 1<<20)
	c.exchange = func(message []byte, isRequest bool) (line []byte, err error) {
		if _, err = in.Write(message); !isRequest {
			return nil, err
		}
		for err == nil && !isResponse(line) {
			line, err = lines.ReadBytes('\n')
		}
		return line, err
	}
	c.initialize()
	return c
}

func isResponse(line []byte) bool {
	return bytes.HasPrefix(line, []byte("{")) && !bytes.Contains(line[:min(len(line), 64)], []byte(`"method"`))
}

func (r *run) start(cmd *exec.Cmd) *client {
	log, err := os.CreateTemp(r.dir, "stderr-")
	r.must(err)
	defer log.Close()
	cmd.Stderr, cmd.Dir = log, r.dir
	r.must(cmd.Start())
	c := &client{run: r, pid: cmd.Process.Pid, log: log.Name(), close: func() {
		if cmd.Process.Signal(os.Interrupt) == nil {
			defer time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
			_, _ = cmd.Process.Wait()
		}
	}}
	r.Cleanup(c.close)
	return c
}

// overHTTP opens a session, on a connection of its own, with the server that c started.
func (c *client) overHTTP(url, token string) *client {
	session, transport := *c, &http.Transport{}
	header := http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {revision},
	}
	session.exchange = func(message []byte, _ bool) ([]byte, error) {
		request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(message))
		if err != nil {
			return nil, err
		}
		request.Header = header.Clone()
		response, err := transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if id := response.Header.Get("Mcp-Session-Id"); id != "" {
			header.Set("Mcp-Session-Id", id)
		}
		body, err := io.ReadAll(response.Body)
		return bytes.TrimPrefix(body, []byte("event: message\ndata: ")), err
	}
	session.initialize()
	return &session
}

func (c *client) initialize() {
	info := object{"name": "bench", "version": "1"}
	c.request("initialize", object{"protocolVersion": revision, "capabilities": object{}, "clientInfo": info})
	_, err := c.exchange([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"), false)
	c.run.must(err)
}

func (c *client) request(method string, params object) reply {
	c.lastID++
	message, err := json.Marshal(object{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params})
	c.run.must(err)
	message = append(message, '\n')
	started := time.Now()
	line, err := c.exchange(message, true)
	took := time.Since(started)
	if err != nil {
		log, _ := os.ReadFile(c.log)
		c.run.Fatalf("%s: %v\n%s", method, err, log)
	}
	return reply{line, took}
}

func (c *client) call(tool string, arguments object) reply {
	return c.request("tools/call", object{"name": tool, "arguments": arguments})
}

// toolList is the JSON of the tools, as the server sent it.
func (c *client) toolList() string {
	var response struct {
		Result struct{ Tools json.RawMessage }
	}
	c.run.must(json.Unmarshal(c.request("tools/list", object{}).line, &response))
	return string(response.Result.Tools)
}
