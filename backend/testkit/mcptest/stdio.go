package mcptest

import (
	"bufio"
	"encoding/json"
	"io"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// StdioClient is a stdio client that writes and reads lines as they are.
type StdioClient struct {
	t     testing.TB
	In    *io.PipeWriter
	Out   *io.PipeReader
	Lines *bufio.Reader
	Ended chan error
}

func (s *Shop) Stdio(lean bool, roles ...string) *StdioClient {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	w := &StdioClient{t: s.T, In: in, Out: out, Lines: bufio.NewReaderSize(out, 1<<20), Ended: make(chan error, 1)}
	go func() {
		defer close(w.Ended)
		w.Ended <- s.Service(lean).ServeStdio(s.T.Context(), serverIn, serverOut, roles)
	}()
	s.T.Cleanup(func() {
		_ = in.Close()
		_ = out.Close()
		Must(0, <-w.Ended)
	})
	return w
}

const InitializeRequest = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
	`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`

func (w *StdioClient) Initialize() *StdioClient {
	w.Ask(InitializeRequest)
	return w
}

func Request(id any, method string, params any) string {
	return string(Must(json.Marshal(Object{"jsonrpc": "2.0", "id": id, "method": method, "params": params})))
}

func (w *StdioClient) Send(line string) { Must(io.WriteString(w.In, line+"\n")) }

type Response struct {
	ID     json.RawMessage
	Method string
	Error  *jsonrpc.Error
	Result struct {
		Content      []struct{ Text string }
		RequestState string
	}
	Line string
}

func (r Response) Text() string {
	if len(r.Result.Content) != 1 {
		return r.Line
	}
	return r.Result.Content[0].Text
}

func ParseResponse(t testing.TB, line string) Response {
	t.Helper()
	r := Response{Line: line}
	if err := json.Unmarshal([]byte(line), &r); err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	return r
}

func (w *StdioClient) ReadLine() string {
	w.t.Helper()
	defer time.AfterFunc(patience, func() { _ = w.Out.Close() }).Stop()
	line, err := w.Lines.ReadString('\n')
	if err != nil {
		w.t.Fatalf("no message came: %v", err)
	}
	return line
}

func (w *StdioClient) Read() Response {
	w.t.Helper()
	return ParseResponse(w.t, w.ReadLine())
}

func (w *StdioClient) Ask(line string) Response {
	w.t.Helper()
	w.Send(line)
	return w.Read()
}
