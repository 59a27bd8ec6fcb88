//go:build !windows

package processtest

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"drawbridge/backend/storage"
	"drawbridge/backend/storage/audit"
	"drawbridge/backend/testkit/testdb"
)

const prompt = "[y/N] "

func TestClientLeavesMidApproval(t *testing.T) {
	for how, leave := range map[string]func(*server){
		"closing the input":  func(s *server) { _ = s.in.Close() },
		"closing both pipes": func(s *server) { _, _ = s.out.Close(), s.in.Close() },
		"SIGTERM":            func(s *server) { _ = s.process.Process.Signal(syscall.SIGTERM) },
		"SIGKILL":            func(s *server) { _ = s.process.Process.Kill() },
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			p := withNotes(t, testdb.SQLite(t), 3)
			person, s := p.approver(), p.serve()
			s.beginDelete(2)
			person.Await(prompt)
			leave(s)
			person.Await("no longer waits")
			person.Type("y\r")
			exit := s.process.Wait()
			if got := p.count("true"); got != "3" {
				t.Errorf("%s rows are left", got)
			}
			recorded := slices.ContainsFunc(p.records(), func(r audit.Record) bool {
				return r.Tool == "delete-rows" && r.Outcome == "declined"
			})
			if how != "SIGKILL" && (exit != nil || !recorded) {
				t.Errorf("the server's exit: %v; its call on record: %v", exit, recorded)
			}
			p.serve().beginDelete(3) // the approver still works, and that yes is not held over
			wantText(t, person.Await(prompt), "id = 3")
			person.Type("\r")
			person.Await("Declined")
		})
	}
}

func TestApproverDies(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.SQLite(t), 3)
	first, second, s := p.approver(), p.approver(), p.serve()
	s.beginDelete(1)
	first.Await(prompt)
	second.Await(prompt)
	kill(first.process)
	second.Type("y\r")
	wantText(t, s.reply(), `"affected":1`)

	s.beginDelete(2)
	second.Await(prompt)
	kill(second.process)
	wantText(t, s.reply(), `"needs_approval"`)
	s.beginDelete(2)
	wantText(t, s.reply(), `"needs_approval"`)

	third := p.approver()
	s.beginDelete(2)
	third.Await(prompt)
	third.Type("y\r")
	wantText(t, s.reply(), `"affected":1`)
	if got := p.count("true"); got != "1" {
		t.Errorf("%s rows are left", got)
	}
}

func TestOneApproverForSeveralServers(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.SQLite(t), 3)
	person := p.approver()
	servers := []*server{p.serve(), p.serve(), p.serve()}
	for i, s := range servers {
		s.beginDelete(i + 1)
	}
	for range servers {
		if strings.Contains(person.Await(prompt), "id = 2") {
			person.Type("n\r")
		} else {
			person.Type("y\r")
		}
	}
	for i, want := range []string{`"affected":1`, `"declined"`, `"affected":1`} {
		wantText(t, servers[i].reply(), want)
	}
	if all, kept := p.count("true"), p.count("id = 2"); all != "1" || kept != "1" {
		t.Errorf("%s rows are left, %s of them the declined one", all, kept)
	}
}

func TestRequestOfAKilledServerIsWiped(t *testing.T) {
	t.Parallel()
	p := withNotes(t, testdb.SQLite(t), 3)
	onDisk := func() bool {
		path := storage.In(p.stores).Approvals()
		main, _ := os.ReadFile(path)
		wal, _ := os.ReadFile(path + "-wal")
		return bytes.Contains(append(main, wal...), []byte("id = 2"))
	}
	person, s := p.approver(), p.serve()
	s.beginDelete(2)
	person.Await(prompt)
	if !onDisk() {
		t.Fatal("the test cannot see the request")
	}
	kill(s.process)
	for deadline := time.Now().Add(time.Minute); onDisk(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the request is still on disk")
		}
	}
}
