package suite

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

var soak = flag.Int("soak", 0, "how many calls TestSoak makes; it is skipped without")

// footprint is what a leak would grow.
type footprint struct{ heapKiB, goroutines, descriptors int }

func measure() footprint {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/dev/fd") // files and connections; Windows has no such folder
	return footprint{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(descriptors)}
}

func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give -soak 200000")
	}
	var products []*product
	for _, e := range engines[:3] {
		p := newLibrary(t, e)
		p.configure(func(c *storage.Connection) { c.Limits.ApprovalThreshold = 50_000 })
		p.rule(policy.Allow, "table", "books,authors,members,memos", "all")
		p.shield(policy.Shield{Treatment: policy.Mask, Table: "members", Column: "email"})
		p.operator.answer = "approves"
		products = append(products, p)
	}
	const stages = 10
	var warm, now footprint
	made := make([]int, len(products))
	for stage := range stages {
		var left atomic.Int64
		left.Store(int64(*soak / stages))
		var clients sync.WaitGroup
		for n, p := range products {
			clients.Go(func() {
				for ; !t.Failed() && left.Add(-1) >= 0; made[n]++ {
					tool, arguments, code := mixedCall(made[n])
					if answer := p.call(t.Context(), tool, arguments); answer.code() != code {
						t.Errorf("%s: %s %v gave %s", p.db.Engine, tool, arguments, answer.text)
					}
				}
			})
		}
		clients.Wait()
		now = measure()
		if stage == 1 {
			warm = now
		}
		t.Logf("after %v calls on SQLite, PostgreSQL and MySQL: %+v", made, now)
	}
	if now.heapKiB > warm.heapKiB+4096 || now.goroutines > warm.goroutines+5 || now.descriptors > warm.descriptors+5 {
		t.Errorf("it grew from %+v to %+v", warm, now)
	}
}

// mixedCall returns the call with that number, and the error code that it should get. Most texts never repeat.
func mixedCall(i int) (tool string, arguments object, code string) {
	read := func(format, code string) (string, object, string) {
		return "run-read-query", object{"sql": fmt.Sprintf(format, i)}, code
	}
	switch i % 200 {
	case 0:
		return "insert-rows", object{"table": "memos", "rows": []object{{"id": 9, "body": "new"}}}, ""
	case 1:
		return "update-rows", object{"table": "memos", "values": object{"body": fmt.Sprint(i)}, "where": "id = 9"}, ""
	case 2:
		return "delete-rows", object{"table": "memos", "where": "id = 9"}, ""
	case 3:
		return "describe-table", object{"table": "books"}, ""
	case 4:
		return "list-tables", object{}, ""
	case 5:
		return read("SELECT %d FROM vault", "denied")
	}
	switch i % 10 {
	case 0:
		return read("SELECT %d FROM books WHERE", "invalid")
	case 1:
		return read("SELECT absent_%d FROM books", "database")
	case 2:
		return read("DELETE FROM books WHERE id = %d", "refused")
	case 3:
		return read("SELECT email FROM members WHERE id <> %d", "")
	case 4:
		return read("SELECT a.name, count(*) FROM authors a JOIN books b ON b.author_id = a.id WHERE b.id <> %d "+
			"GROUP BY a.name", "")
	case 5:
		arguments := object{"table": "books", "where": "id < :id", "parameters": object{"id": i}, "limit": 2}
		return "select-rows", arguments, ""
	}
	return read("SELECT * FROM memos WHERE id <> %d", "")
}
