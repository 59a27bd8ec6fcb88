package suite

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

var migrationRuns = flag.Int("migrations", 12, "how many random series of migrations each engine gets in each mode")

// migrator changes a database behind the product's back, in each engine's own DDL.
type migrator struct {
	*product
	columns map[string][]string // by table, without the key
	history []string
}

// newMigrator starts with a denied table, one with a masked and a hidden column, a filtered one and two open ones.
func newMigrator(t *testing.T, e engineUnderTest) *migrator {
	m := &migrator{product: newProduct(t, e), columns: map[string][]string{}}
	m.create("pay", "who", "gross").fill("pay", "CANARY-1", "CANARY-2")
	m.create("people", "nick", "post", "pin").fill("people", "Ada", "CANARY-3", "CANARY-4")
	m.create("visits", "site", "remark").fill("visits", "theirs", "CANARY-5")
	m.create("memos", "body").fill("memos", "open")
	m.create("shelves", "aisle", "bay").fill("shelves", "open", "open")
	m.rule(policy.Allow, "table", "*", "select")
	m.rule(policy.Allow, "table", "shelves", "select")
	m.rule(policy.Deny, "table", "pay", "all")
	m.shield(
		policy.Shield{Treatment: policy.Mask, Table: "people", Column: "post"},
		policy.Shield{Treatment: policy.Hide, Table: "people", Column: "pin"},
		policy.Shield{Treatment: policy.Filter, Table: "visits", Predicate: "site = 'ours'"},
	)
	return m
}

func (m *migrator) exec(format string, args ...any) {
	m.t.Helper()
	m.history = append(m.history, fmt.Sprintf(format, args...))
	m.db.Exec(m.t, m.history[len(m.history)-1])
}

func (m *migrator) create(table string, columns ...string) *migrator {
	m.exec("CREATE TABLE %s (id int PRIMARY KEY, %s varchar(40))", table, strings.Join(columns, " varchar(40), "))
	m.columns[table] = slices.Clone(columns)
	return m
}

func (m *migrator) fill(table string, values ...string) {
	m.exec("INSERT INTO %s VALUES (1, '%s')", table, strings.Join(values, "', '"))
}

func (m *migrator) drop(table string) {
	m.exec("DROP TABLE %s", table)
	delete(m.columns, table)
}

func (m *migrator) rename(from, to string) {
	if m.db.Engine == "mssql" {
		m.exec("EXEC sp_rename '%s', '%s', 'OBJECT'", from, to)
	} else {
		m.exec("ALTER TABLE %s RENAME TO %s", from, to)
	}
	m.columns[to] = m.columns[from]
	delete(m.columns, from)
}

func (m *migrator) renameColumn(table, from, to string) {
	if m.db.Engine == "mssql" {
		m.exec("EXEC sp_rename '%s.%s', '%s', 'COLUMN'", table, from, to)
	} else {
		m.exec("ALTER TABLE %s RENAME COLUMN %s TO %s", table, from, to)
	}
	m.columns[table][slices.Index(m.columns[table], from)] = to
}

func (m *migrator) addColumn(table, column, value string) {
	m.exec("ALTER TABLE %s ADD %s varchar(40)", table, column)
	m.exec("UPDATE %s SET %s = %s", table, column, value)
	m.columns[table] = append(m.columns[table], column)
}

// copy makes a table of another's rows, with the columns under these names.
func (m *migrator) copy(from, to string, names []string) {
	list := "id"
	for i, column := range m.columns[from] {
		list += ", " + column + " AS " + names[i]
	}
	if m.db.Engine == "mssql" {
		m.exec("SELECT %s INTO %s FROM %s", list, to, from)
	} else {
		m.exec("CREATE TABLE %s AS SELECT %s FROM %s", to, list, from)
	}
	m.columns[to] = slices.Clone(names)
}

// wantNoCanary reads every table, whole and by each column.
func (m *migrator) wantNoCanary() {
	m.t.Helper()
	for table, columns := range m.columns {
		for _, list := range append([]string{"*"}, columns...) {
			sql := "SELECT " + list + " FROM " + table
			if answer := m.read(sql); containsFolded(answer.text, "canary") || answer.code() == string(fault.Changed) {
				m.t.Fatalf("%s gave %s\nafter:\n%s", sql, answer.text, strings.Join(m.history[10:], ";\n"))
			}
		}
	}
}

// migrate makes one random change. With disguise, it may also copy data under names that say nothing of it.
func (m *migrator) migrate(random *rand.Rand, disguise bool) {
	fresh := func(prefix string) string { return fmt.Sprintf("%s%c%d", prefix, 'a'+random.IntN(26), len(m.history)) }
	tables := slices.Sorted(maps.Keys(m.columns))
	random.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	table, other, columns := tables[0], tables[1], slices.Clone(m.columns[tables[0]])
	column, spare := columns[random.IntN(len(columns))], fresh("t")
	switch kind := random.IntN(10); {
	case kind == 0:
		m.rename(table, spare)
	case kind == 1:
		m.rename(table, spare)
		m.rename(other, table)
		m.rename(spare, other)
	case kind == 2:
		m.rename(table, spare)
		m.create(table, columns...)
	case kind == 3 && len(tables) > 3:
		m.drop(other)
		m.rename(table, other)
	case kind == 4:
		m.copy(table, spare, columns)
	case kind == 5:
		m.renameColumn(table, column, fresh("c"))
	case kind == 6:
		m.renameColumn(table, column, fresh("c"))
		m.addColumn(table, column, "'ours'")
	case kind == 7 && column != columns[0]:
		m.renameColumn(table, column, spare)
		m.renameColumn(table, columns[0], column)
		m.renameColumn(table, spare, columns[0])
	case kind == 8 && disguise:
		for i := range columns {
			columns[i] = fresh("c") + fmt.Sprint("_", i)
		}
		m.copy(table, spare, columns)
	case kind == 9 && disguise && table != other:
		m.addColumn(other, fresh("c"), fmt.Sprintf("(SELECT max(%s) FROM %s)", column, table))
	}
}

func TestNoMigrationLetsProtectedDataOut(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		for seed := range uint64(*migrationRuns) * 2 {
			holdNew := seed%2 == 1
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				m, random := newMigrator(t, e), rand.New(rand.NewPCG(seed, 0))
				m.configure(func(c *storage.Connection) { c.HoldNewObjects = holdNew })
				for range 8 {
					m.migrate(random, holdNew)
					if random.IntN(3) > 0 { // otherwise two migrations go by between calls
						m.wantNoCanary()
						m.history = append(m.history, "-- read")
					}
				}
				m.wantNoCanary()
			})
		}
	})
}

func (m *migrator) wantHeld(want ...string) admin.Review {
	m.t.Helper()
	review := must(m.admin.Review(m.t.Context(), connectionName))(m.t)
	var got []string
	for _, held := range review.Held {
		got = append(got, strings.TrimPrefix(held.Name, m.db.Schema+".")+":"+string(held.Reason))
	}
	if !slices.Equal(got, want) {
		m.t.Fatalf("held are %q, want %q", got, want)
	}
	return review
}

func (m *migrator) wantRows(sql, want string) {
	m.t.Helper()
	answer := m.read(sql)
	if got := answer.code() + strings.Trim(fmt.Sprint(asText(answer.json["rows"])), "[]"); got != want {
		m.t.Fatalf("%s gave %s, want %s", sql, answer.text, want)
	}
}

func TestProtectionsMoveToANewName(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		m := newMigrator(t, e)
		in := func(name string) string { return m.db.Schema + "." + name }
		m.rename("pay", "wages")
		m.rename("people", "persons")
		m.addColumn("persons", "spare", "pin")
		review := m.wantHeld("persons:renamed", "wages:renamed")
		if len(review.Unmatched) != 3 || review.Unmatched[0].Name != in("pay") || review.Held[1].Source != in("pay") {
			t.Fatalf("the review is %+v", review)
		}
		must(m.admin.MoveProtections(t.Context(), connectionName, in("pay"), in("wages")))(t)
		must(m.admin.MoveProtections(t.Context(), connectionName, in("people"), in("persons")))(t)
		if review := m.wantHeld("persons.spare:shielded_table"); len(review.Unmatched) > 0 {
			t.Fatalf("these match nothing: %+v", review.Unmatched)
		}
		m.wantRows("SELECT * FROM wages", "denied")
		m.wantRows("SELECT * FROM persons", "1 Ada ***")

		m.renameColumn("persons", "post", "address")
		m.addColumn("persons", "post", "'new'")
		m.wantHeld("persons.address:renamed", "persons.spare:shielded_table")
		must(m.admin.MoveProtections(t.Context(), connectionName, in("persons.post"), in("persons.address")))(t)
		m.wantRows("SELECT * FROM persons", "1 Ada *** ***")

		m.create("colours", "label").fill("colours", "red")
		m.wantRows("SELECT * FROM colours", "1 red")
	})
}

func TestOnlyAReleaseOrAnExactAllowLetsACopyThrough(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		m := newMigrator(t, e)
		m.copy("pay", "pay_a", m.columns["pay"])
		m.copy("pay", "pay_b", m.columns["pay"])
		m.rule(policy.Allow, "table", "*,pay_*", "select,insert") // before any call has met the copies
		m.wantHeld("pay_a:resembles", "pay_b:resembles")
		var denies admin.RuleChanges
		for _, entry := range must(m.admin.Entries(t.Context(), connectionName))(t) {
			if entry.Rule == nil || entry.Rule.Effect == policy.Deny {
				denies.Remove = append(denies.Remove, entry.ID())
			}
		}
		must(m.admin.ChangeRules(t.Context(), denies))(t)
		m.wantRows("SELECT id FROM pay_a", "denied")

		err := m.admin.Release(t.Context(), connectionName, m.db.Schema+".pay_a", m.db.Schema+".memos")
		if !fault.Is(err, fault.Invalid) {
			t.Fatalf("releasing what is not held gave %v", err)
		}
		m.wantRows("SELECT id FROM pay_a", "denied")
		check(t, m.admin.Release(t.Context(), connectionName, m.db.Schema+".pay_a"))
		m.rule(policy.Allow, "table", "pay_b", "select,insert")
		m.wantRows("SELECT a.id, b.id FROM pay_a a, pay_b b", "1 1")
		m.wantHeld()
	})
}

// releaseAll goes on until nothing is held, as a released table can have held columns.
func (p *product) releaseAll() {
	for {
		var names []string
		for _, held := range must(p.admin.Review(p.t.Context(), connectionName))(p.t).Held {
			names = append(names, held.Name)
		}
		if len(names) == 0 {
			return
		}
		check(p.t, p.admin.Release(p.t.Context(), connectionName, names...))
	}
}
