//go:build !windows

package processtest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"drawbridge/backend/testkit/testdb"
)

// socat and inetd give a server one socket as both input and output.
func TestOneSocketForBothStreams(t *testing.T) {
	p := withNotes(t, testdb.SQLite(t), 1)
	pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
	must(0, unix.SetsockoptInt(pair[1], unix.SOL_SOCKET, unix.SO_SNDBUF, 4096))
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer ours.Close()
	defer theirs.Close()
	s := &server{t: t, process: p.command("--cli"), in: ours, out: ours, lines: bufio.NewReader(ours)}
	s.process.Stdin, s.process.Stdout = theirs, theirs
	p.start(s.process)
	s.greet()

	wantText(t, s.read("SELECT hex(zeroblob(100000))"), strings.Repeat("00", 100_000))
	must(0, unix.Shutdown(pair[0], unix.SHUT_WR))
	must(0, s.process.Wait())
	if must(unix.FcntlInt(uintptr(pair[1]), unix.F_GETFL, 0))&unix.O_NONBLOCK != 0 {
		t.Error("the socket was left non-blocking")
	}
}

func TestABusyCallHoldsUpNeitherAnotherNorItsCancellation(t *testing.T) {
	endless := map[string]string{
		"sqlite":   "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) FROM c",
		"postgres": "SELECT count(*) FROM notes a, notes b, notes c, notes d",
		"mysql":    "SELECT count(*) FROM notes a, notes b, notes c, notes d",
	}
	for name, database := range everyEngine {
		t.Run(name, func(t *testing.T) {
			p := withNotes(t, database(t), 1000)
			s := p.serve()
			send := func(message object) {
				message["jsonrpc"] = "2.0"
				must(0, json.NewEncoder(s.in).Encode(message))
			}
			wantText(t, s.read("SELECT count(*) FROM notes"), "[[1000]]")
			send(object{"id": "busy", "method": "tools/call", "params": object{
				"name": "run-read-query", "arguments": object{"connection": "db", "sql": endless[name]},
			}})
			s.send("ping", object{})
			wantText(t, s.reply(), `"result":{}`)
			wantText(t, s.read("SELECT count(*) FROM notes"), "[[1000]]")
			send(object{"method": "notifications/cancelled", "params": object{"requestId": "busy"}})
			must(0, s.in.Close())
			if reply := s.reply(); reply != "" {
				t.Errorf("a cancelled call was answered: %s", reply)
			}
			records := p.records()
			wantText(t, records[len(records)-1].SQL, endless[name])
		})
	}
}

// One use of a template, or of reflection on methods, makes the linker keep every exported method.
func TestTheLinkerDropsUnusedMethods(t *testing.T) {
	if bytes.Contains(must(os.ReadFile(binary)), []byte("dbus/v5.(*Conn).ExportAll")) {
		t.Error("the program holds methods that nothing calls; " +
			"`go build -ldflags=-dumpdep` marks the cause with ReflectMethod")
	}
}
