//go:build !windows

package processtest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drawbridge/backend/storage/audit"
	"drawbridge/backend/testkit/testdb"
	"drawbridge/backend/testkit/testterm"
)

const patience = 30 * time.Second

type object = map[string]any

var binary string

var everyEngine = map[string]func(testing.TB) *testdb.Database{
	"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mysql": testdb.MySQL,
}

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "drawbridge-binary-"))
	binary = filepath.Join(dir, "drawbridge")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "drawbridge")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, output)
	}
	testdb.Main(m, func() { _ = os.RemoveAll(dir) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantText(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %s\nwant it to hold %s", got, part)
	}
}

// product is the binary in a home of its own.
type product struct {
	t          *testing.T
	home, temp string
	stores     string
	env        []string
	ulimit     string // the shell's arguments for a limit on each process
	db         *testdb.Database
}

func newProduct(t *testing.T) *product {
	p := &product{t: t, home: t.TempDir(), temp: t.TempDir()}
	// Long and with spaces, as many real ones are.
	p.stores = filepath.Join(p.home, strings.Repeat("Application Support ", 6), "stores")
	p.env = []string{"HOME=" + p.home, "TMPDIR=" + p.temp, "DMCP_DB_DIR=" + p.stores}
	return p
}

// withNotes adds the connection "db", whose table notes has rows numbered from 1.
func withNotes(t *testing.T, db *testdb.Database, rows int) *product {
	p := newProduct(t)
	p.db = db
	values := make([]string, rows)
	for i := range values {
		values[i] = fmt.Sprintf("(%d, 'old')", i+1)
	}
	db.Exec(t, "CREATE TABLE notes (id integer PRIMARY KEY, body varchar(20))")
	db.Exec(t, "INSERT INTO notes VALUES "+strings.Join(values, ", "))
	add := []string{"connection", "add", "db", db.URL}
	if db.Password != "" {
		p.env, add = append(p.env, "DB_PASSWORD="+db.Password), append(add, "--password-env", "DB_PASSWORD")
	}
	p.run(add...)
	p.run("rule", "allow", "db", "table", db.Schema+".notes", "select,update,delete")
	return p
}

func (p *product) command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	if p.ulimit != "" {
		script := "ulimit " + p.ulimit + ` && exec "$0" "$@"`
		command = exec.Command("/bin/sh", append([]string{"-c", script, binary}, args...)...)
	}
	command.Env, command.Dir = p.env, p.home
	return command
}

func (p *product) run(args ...string) string {
	p.t.Helper()
	command := p.command(args...)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		p.t.Fatalf("%q: %v\n%s", args, err, &complaints)
	}
	return string(output)
}

// start ends the process gently with the test.
func (p *product) start(command *exec.Cmd) {
	must(0, command.Start())
	p.t.Cleanup(func() {
		_ = command.Process.Signal(os.Interrupt)
		_ = command.Wait()
	})
}

func kill(command *exec.Cmd) {
	_ = command.Process.Kill()
	_ = command.Wait()
}

func (p *product) count(where string) string {
	return p.db.Rows(p.t, "SELECT count(*) FROM notes WHERE "+where)[0][0]
}

// records checks the chain, too.
func (p *product) records() (records []audit.Record) {
	p.run("audit", "verify")
	for line := range strings.Lines(p.run("audit", "export", "--format", "jsonl")) {
		var record struct {
			audit.Record
			Objects json.RawMessage `json:"objects"`
		}
		must(0, json.Unmarshal([]byte(line), &record))
		records = append(records, record.Record)
	}
	return records
}

type approver struct {
	*testterm.Terminal
	process *exec.Cmd
}

func (p *product) approver() approver {
	a := approver{testterm.Open(p.t), p.command("approvals")}
	a.process.Stdin, a.process.Stdout, a.process.Stderr = a.Device, a.Device, a.Device
	p.start(a.process)
	a.Await("Waiting")
	return a
}

// server is one `--cli` process, seen from its client.
type server struct {
	t       *testing.T
	process *exec.Cmd
	in      io.WriteCloser
	out     *os.File
	lines   *bufio.Reader
}

func (p *product) serve(flags ...string) *server {
	s := &server{t: p.t, process: p.command(append([]string{"--cli"}, flags...)...)}
	out, serverOut, err := os.Pipe()
	must(0, err)
	defer serverOut.Close()
	p.t.Cleanup(func() { _ = out.Close() })
	s.in, s.out, s.lines, s.process.Stdout = must(s.process.StdinPipe()), out, bufio.NewReader(out), serverOut
	p.start(s.process)
	s.greet()
	return s
}

func (s *server) greet() {
	client := object{"name": "test", "version": "1"}
	s.send("initialize", object{"protocolVersion": "2025-11-25", "capabilities": object{}, "clientInfo": client})
	s.reply()
}

func (s *server) send(method string, params object) {
	must(0, json.NewEncoder(s.in).Encode(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

func (s *server) begin(tool string, arguments object) {
	s.send("tools/call", object{"name": tool, "arguments": arguments})
}

func (s *server) read(sql string) string {
	s.begin("run-read-query", object{"connection": "db", "sql": sql})
	return s.reply()
}

func (s *server) beginDelete(id int) {
	s.begin("delete-rows", object{"connection": "db", "table": "notes", "where": fmt.Sprint("id = ", id)})
}

func (s *server) beginUpdate(id int) {
	s.begin("update-rows", object{
		"connection": "db", "table": "notes", "values": object{"body": "new"}, "where": fmt.Sprint("id = ", id),
	})
}

// reply is the text of the next response, or empty when the output has ended. Anything but JSON-RPC fails the test.
func (s *server) reply() string {
	_ = s.out.SetReadDeadline(time.Now().Add(patience))
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return ""
		}
		var message struct {
			JSONRPC, Method string
			Result          struct{ Content []struct{ Text string } }
		}
		switch err := json.Unmarshal([]byte(line), &message); {
		case err != nil || message.JSONRPC != "2.0":
			s.t.Errorf("not JSON-RPC: %q", line)
		case len(message.Result.Content) > 0:
			return message.Result.Content[0].Text
		case message.Method == "":
			return line
		}
	}
}
