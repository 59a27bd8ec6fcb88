package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
)

func (t *trial) manyClients() {
	in := t.install(t.database)
	token := strings.TrimSpace(in.do("token", "add", "bench"))
	listener := t.start(in.command("--cli", "--transport", "streamable-http", "--listen", "127.0.0.1:0"))
	defer listener.close()
	url := t.listeningURL(listener)
	sessions := make([]*client, 64)
	for i := range sessions {
		sessions[i] = listener.overHTTP(url, token)
	}
	t.note("One HTTP client, ms", t.medianRead(sessions[0], t.byKey))
	t.readConcurrently("64 HTTP clients", sessions)
	t.note("64 HTTP clients, peak MB", peakMB(listener.pid))

	processes := make([]*client, 8)
	for i := range processes {
		processes[i] = in.serve()
		defer processes[i].close()
	}
	t.readConcurrently("8 stdio processes", processes)
	in.do("audit", "verify")
}

// listeningURL waits for a server to say where it listens.
func (t *trial) listeningURL(server *client) string {
	var log []byte
	for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		log, _ = os.ReadFile(server.log)
		if _, rest, _ := strings.Cut(string(log), "Listening on "); strings.Contains(rest, "\n") {
			return strings.Fields(rest)[0]
		}
	}
	t.Fatalf("the server does not listen: %s", log)
	return ""
}

// readConcurrently has each client read one row after another, as fast as it is answered.
func (t *trial) readConcurrently(name string, clients []*client) {
	calls := t.size(12_800, 256) / len(clients)
	answers := make([][]reply, len(clients))
	var running sync.WaitGroup
	started := time.Now()
	for i, c := range clients {
		running.Go(func() {
			for n := range calls {
				answers[i] = append(answers[i], c.read(t.byKey(i*calls+n)))
			}
		})
	}
	running.Wait()
	took := time.Since(started)
	var times samples
	for n, answer := range slices.Concat(answers...) {
		t.check(answer, t.byKey(n))
		times.add(answer.took)
	}
	t.note(name+", calls a second", float64(len(times))/took.Seconds())
	t.note(name+", ms", times.median())
	t.note(name+", p99", times.quantile(0.99))
}

func (t *trial) audit() {
	short, long := t.install(t.database), t.install(t.database)
	stores, err := admin.Open(storage.In(long.dir), admin.Options{})
	t.must(err)
	reach := []audit.Object{{
		Object: policy.Object{Kind: policy.Table, Schema: t.Schema, Name: "orders"},
		Action: policy.Select, Allowed: true, RuleID: 1, Rule: "allow table " + t.Schema + ".* select",
	}}
	for n := range t.size(1_000_000, 5_000) {
		record := audit.Record{
			Client: "bench", Identity: "stdio", Connection: connection, Tool: "run-read-query",
			SQL: t.byKey(n).sql, Objects: reach, Outcome: audit.OK, Rows: 1, DurationMS: 0.2,
		}
		if n == 700 {
			record.Outcome, record.SQL = "denied", "SELECT * FROM salaries"
		}
		t.must(stores.ImportRecord(context.Background(), &record))
	}
	t.must(stores.Close())
	const column = "A million records"
	t.compare(installed{"A new log", short}, installed{column, long})
	for _, command := range []struct{ words, wanted string }{
		{"list", "orders"}, {"list --outcome denied", "salaries"}, {"list --search salaries", "salaries"},
		{"stats", connection}, {"verify", "Head:"},
		{"export --format jsonl", "orders"}, {"export --format csv", "orders"},
	} {
		took, memory := long.timed(command.wanted, strings.Fields("audit "+command.words)...)
		t.table.set("`audit "+command.words+"`, ms", column, figure(ms(took)))
		if took > 100*time.Millisecond { // or its memory may not have been seen
			t.table.set("`audit "+command.words+"`, peak MB", column, figure(memory))
		}
	}
	file, err := os.Stat(storage.In(long.dir).Audit)
	t.must(err)
	t.table.set("The file, MB", column, fmt.Sprint(file.Size()/1e6))
}

func (t *trial) desktopBuild() {
	if t.desktop == "" {
		return
	}
	headless, desktop := t.install(t.database), t.install(t.database)
	var err error
	desktop.binary, err = filepath.Abs(t.desktop)
	t.must(err)
	t.compare(installed{"Headless", headless}, installed{"Desktop", desktop})
}
