package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"drawbridge/backend/admin"
	"drawbridge/backend/storage"
)

func (t *trial) fillResults() {
	bytes := t.size(100_000_000, 1_000_000)
	t.Exec(t.run, "CREATE TABLE documents (id integer PRIMARY KEY, body "+t.pick("text", "longtext", "blob")+")")
	body := fmt.Sprintf(t.pick("repeat('x', %d)", "repeat('x', %d)", "zeroblob(%d)"), bytes)
	t.Exec(t.run, "INSERT INTO documents VALUES (1, "+body+")")
}

func (t *trial) results() {
	in := t.install(t.database)
	for _, huge := range []struct{ row, sql, wanted string }{
		{"100 million rows", "SELECT a.id, b.note FROM orders a CROSS JOIN orders b WHERE a.id <= 5000",
			`"row_count":100,"truncated":true`},
		{"One 100 MB cell", "SELECT body FROM documents", `"cut":["body"]`},
	} {
		c, _ := t.firstAnswer(in.server(), t.byKey(0))
		t.note(huge.row+", ms", t.medianOf(9, func(int) time.Duration {
			return t.expect(c.read(query{sql: huge.sql}), huge.wanted).took
		}))
		t.note(huge.row+", peak MB", peakMB(c.pid))
		c.close()
	}
}

func (t *trial) people() int { return t.size(1_000_000, 20_000) }

func (t *trial) fillPeople() {
	text := func(prefix string) string {
		return fmt.Sprintf(t.pick("'%s' || n", "concat('%s', n)", "'%s' || n"), prefix)
	}
	t.Exec(t.run, `CREATE TABLE people (id integer PRIMARY KEY, name varchar(40), email varchar(60), salary integer,
		clinic integer)`)
	t.Exec(t.run, fmt.Sprintf("INSERT INTO people SELECT n, %s, %s, n %% 9000, n %% 2 FROM %s",
		text("Person "), text("mail@"), t.series(t.people())))
	t.analyse(t.run, "people")
}

// shields gives each shield to a role of its own. The filter lets the odd keys through.
func (t *trial) shields() {
	in, table := t.install(t.database), t.Schema+".people"
	in.do("rule", "allow", connection, "table", table, "select", "--role", "no shield") // a role needs some rule
	in.do("rule", "hide", connection, table, "salary", "--role", "hide")
	in.do("rule", "mask", connection, table, "email", "--role", "mask")
	in.do("rule", "mask", connection, table, "email", "--role", "hash mask", "--style", "hash")
	in.do("rule", "filter", connection, table, "clinic = 1", "--role", "filter")
	person := func(sql string, among int) func(int) query {
		return func(n int) query {
			id := n*7919%among | 1
			return single(fmt.Sprintf(sql, id), "name", fmt.Sprint("Person ", id))
		}
	}
	clients := map[string]*client{}
	for _, role := range []string{"no shield", "hide", "mask", "hash mask", "filter"} {
		clients[role] = in.serve("--role", role)
		defer clients[role].close()
		byKey := person("SELECT * FROM people WHERE id = %d", t.people())
		t.note("By key, "+role+", ms", t.medianRead(clients[role], byKey))
	}
	for _, kind := range []struct {
		row      string
		newQuery func(int) query
	}{
		{"Join on the key",
			person("SELECT p.name FROM customers c JOIN people p ON p.id = c.id WHERE c.id = %d", customers)},
		{"First row in key order", func(int) query {
			return single("SELECT name FROM people ORDER BY id LIMIT 1", "name", "Person 1")
		}},
		{"Count of half the rows", func(int) query {
			return single("SELECT count(*) AS n FROM people WHERE clinic = 1", "n", t.people()/2)
		}},
	} {
		for _, role := range []string{"no shield", "mask", "filter"} {
			t.note(kind.row+", "+role+", ms", t.medianRead(clients[role], kind.newQuery))
		}
	}
}

func (t *trial) writes() {
	count := t.size(10_000, 500)
	t.Exec(t.run, "CREATE TABLE stock (id integer PRIMARY KEY, item varchar(40), amount integer)")
	in := t.install(t.database)
	in.do("rule", "allow", connection, "table", t.Schema+".stock", "all")
	defer t.approveAll(in)()
	c := in.serve()
	defer c.close()
	rows := make([]object, count)
	for n := range rows {
		rows[n] = object{"id": n + 1, "item": fmt.Sprint("Item ", n), "amount": 1}
	}
	holds := func(total int) {
		if got := t.Rows(t.run, "SELECT coalesce(sum(amount), 0) FROM stock")[0][0]; got != fmt.Sprint(total) {
			t.Fatalf("the stock adds up to %s, not %d", got, total)
		}
	}
	steps := []struct {
		tool      string
		arguments object
		total     int
	}{
		{"insert-rows", object{"rows": rows}, count},
		{"update-rows", object{"expressions": object{"amount": "amount + 1"}, "where": "id > 0"}, 2 * count},
		{"delete-rows", object{"where": "id > 0"}, 0},
	}
	done, undone := make([]samples, len(steps)), make([]samples, len(steps))
	for range t.size(3, 1) {
		for i, step := range steps {
			step.arguments["connection"], step.arguments["table"] = connection, "stock"
			done[i].add(t.expect(c.call(step.tool, step.arguments), "undo_id").took)
			holds(step.total)
		}
		for i := len(steps) - 1; i >= 0; i-- {
			took, _ := in.timed("", "undo", "--last", "--yes")
			undone[i].add(took)
			holds(i * count)
		}
	}
	for i, step := range steps {
		t.note("`"+step.tool+"`, ms", done[i].median())
		t.note("`undo` of `"+step.tool+"`, ms", undone[i].median())
	}
	t.note("Peak memory, MB", peakMB(c.pid))
}

// approveAll stands in for a person who says yes at once.
func (t *trial) approveAll(in *installation) (detach func()) {
	ctx := context.Background()
	stores, err := admin.Open(storage.In(in.dir), admin.Options{})
	t.must(err)
	inbox, err := stores.AttachApprover(ctx, "terminal")
	t.must(err)
	go func() {
		for range inbox.Changed() {
			for _, request := range inbox.Pending() {
				t.must(inbox.Answer(ctx, request.ID, true))
			}
		}
	}()
	return func() { t.must(errors.Join(inbox.Close(), stores.Close())) }
}
