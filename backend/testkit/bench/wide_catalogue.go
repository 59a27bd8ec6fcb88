package main

import (
	"context"
	"fmt"
	"time"

	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// catalogue makes its own tables, after the parts that they would slow.
func (t *trial) catalogue() {
	const batch = 100 // PostgreSQL keeps a lock on each new table until it commits
	tables := t.size(10_000, 200)
	columns := list(19, ", ", func(n int) string { return fmt.Sprintf("field_%d integer", n) })
	d := t.newDatabase(t.name)
	for done := 0; done < tables; {
		count := batch
		if t.name == sqlite { // which reads its whole schema for each script
			count = tables
		}
		d.Exec(t.run, "BEGIN;"+list(count, "", func(n int) string {
			return fmt.Sprintf("CREATE TABLE ledger_%05d (id integer PRIMARY KEY, %s);", done+n, columns)
		})+"COMMIT")
		done += count
	}
	if t.name == postgres {
		// As autovacuum soon would.
		d.Exec(t.run, "VACUUM ANALYZE pg_class, pg_attribute, pg_index, pg_constraint, pg_depend, pg_type")
	}
	name := func(n int) string { return fmt.Sprintf("ledger_%05d", n*7919%tables+1) }
	count := func(n int) query { return single("SELECT count(*) AS n FROM "+name(n), "n", 0) }

	in := t.install(d)
	start, memory := t.medianStart(in, count(0))
	t.note("Spawn to first answer, ms", start)
	t.note("Memory at first answer, MB", memory)
	c := in.serve()
	defer c.close()
	t.note("First read of another table, ms", t.medianRead(c, count))
	t.note("Later reads, ms", t.medianRead(c, func(int) query { return count(1) }))
	tool := func(row, tool string, arguments func(n int) (given object, wanted string)) {
		t.note(row+", ms", t.medianOf(20, func(n int) time.Duration {
			given, wanted := arguments(n)
			given["connection"] = connection
			return t.expect(c.call(tool, given), wanted).took
		}))
	}
	tool("`list-tables`", "list-tables", func(int) (object, string) { return object{}, "ledger_00001" })
	tool("`read-catalogue`", "read-catalogue", func(int) (object, string) { return object{}, "ledger_00001" })
	tool("`read-catalogue` with `search`", "read-catalogue", func(n int) (object, string) {
		return object{"search": name(n)[3:]}, name(n)
	})
	tool("`describe-table`", "describe-table", func(n int) (object, string) {
		return object{"table": name(n + 5000)}, "field_19"
	})
	t.note("A misspelt name, with suggestions, ms", t.medianOf(20, func(n int) time.Duration {
		return t.expectDenial(c.read(query{sql: "SELECT * FROM x" + name(n)}), name(n)).took
	}))
	t.note("Peak memory, MB", peakMB(c.pid))
}

const nesting = 30

// diamonds is how deep they go. MariaDB itself follows every path, even to create a view.
func (t *trial) diamonds() int {
	if t.name == mariadb {
		return 8
	}
	return nesting
}

func (t *trial) fillViews() {
	t.Exec(t.run, `CREATE VIEW nest_0 AS SELECT id, name FROM customers;
		CREATE VIEW diamond_0 AS SELECT id, name FROM customers`)
	t.Exec(t.run, list(nesting, ";", func(n int) string {
		return fmt.Sprintf("CREATE VIEW nest_%d AS SELECT id, name FROM nest_%d", n, n-1)
	}))
	t.Exec(t.run, list(t.diamonds(), ";", func(n int) string {
		return fmt.Sprintf(`CREATE VIEW left_%[1]d AS SELECT id, name FROM diamond_%[2]d;
			CREATE VIEW right_%[1]d AS SELECT id, name FROM diamond_%[2]d;
			CREATE VIEW diamond_%[1]d AS SELECT id, name FROM left_%[1]d UNION SELECT id, name FROM right_%[1]d`,
			n, n-1)
	}))
}

// views gives diamonds to `check`, which runs nothing: 30 of them have a billion paths, which no database would plan.
func (t *trial) views() {
	in := t.install(t.database)
	c := in.serve()
	defer c.close()
	for _, depth := range []int{nesting / 3, nesting} {
		t.note(fmt.Sprintf("A read through %d views, ms", depth), t.medianRead(c, func(n int) query {
			sql := fmt.Sprintf("SELECT name FROM nest_%d WHERE id = %d", depth, n)
			return single(sql, "name", fmt.Sprint("Customer ", n))
		}))
	}
	for _, depth := range []int{4, 8, nesting / 2, nesting} {
		if depth <= t.diamonds() {
			t.note(fmt.Sprintf("`check` of %d diamonds, ms", depth),
				t.medianCommand(in, "customers", "check", connection, fmt.Sprint("SELECT name FROM diamond_", depth)))
		}
	}
}

func (t *trial) rules() {
	shapes := []string{
		"{allow: table, name: %[1]s.t%[2]d, actions: [select]}",
		"{deny: table, name: %[1]s.t%[2]d_*, actions: [select]}",
		"{allow: table, name: tenant%[2]d.*, actions: [all]}",
		"{allow: table, name: '*.*_v%[2]d', actions: [select]}",
		"{allow: table, name: s%[2]d.orders, actions: [select]}",
	}
	first := fmt.Sprintf("    - {allow: table, name: %s.orders, actions: [select]}\n", t.Schema)
	rest := list(4999, "\n", func(n int) string { return "    - " + fmt.Sprintf(shapes[n%len(shapes)], t.Schema, n) })
	file := t.write("rules.yaml", "connections:\n  "+connection+":\n"+first+rest)
	few, many := t.install(t.database), t.install(t.database)
	took, _ := many.timed("", "rule", "import", file, "--yes")
	t.compare(installed{"2 rules", few}, installed{"5,000 rules", many})
	t.table.set("`rule import`, ms", "5,000 rules", figure(ms(took)))

	stores, err := admin.Open(storage.In(many.dir), admin.Options{})
	t.must(err)
	defer stores.Close()
	snapshot, err := stores.Snapshot(context.Background())
	t.must(err)
	set := snapshot.Policy(connection, nil)
	objects := make([]policy.Object, 1000)
	for n := range objects {
		name := fmt.Sprintf([]string{"t%d", "t%d_old", "x%d", "a_v%d", "%d"}[n%5], n)
		objects[n] = policy.Object{Kind: policy.Table, Schema: t.Schema, Name: name}
	}
	// Milliseconds for a thousand are microseconds for one.
	t.table.set("One decision, µs", "5,000 rules", figure(t.medianOf(200, func(int) time.Duration {
		started := time.Now()
		for n, o := range objects {
			if allowed := n > 0 && n%5 == 0 || n%5 == 3; set.Decide(o, policy.Select).Allowed != allowed {
				t.Fatalf("the decision on %s is wrong", o.Name)
			}
		}
		return time.Since(started)
	})))
}

type installed struct {
	column string
	*installation
}

// compare sets a column for each installation. Their reads take turns, since the differences are small.
func (t *trial) compare(all ...installed) {
	clients, times := make([]*client, len(all)), make([]samples, len(all))
	for i, in := range all {
		start, memory := t.medianStart(in.installation, t.byKey(0))
		t.table.set("Spawn to first answer, ms", in.column, figure(start))
		t.table.set("Memory at first answer, MB", in.column, figure(memory))
		clients[i] = in.serve()
		defer clients[i].close()
	}
	for n := range t.size(6000, 400) {
		i, q := n/100%len(all), t.byKey(n)
		answer := clients[i].read(q)
		t.check(answer, q)
		times[i].add(answer.took)
	}
	for i, in := range all {
		t.table.set("One row by key, ms", in.column, figure(times[i].median()))
	}
}
