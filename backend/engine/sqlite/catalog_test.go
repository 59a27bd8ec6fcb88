package sqlite

import (
	"fmt"
	"strings"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func TestKeys(t *testing.T) {
	for declaration, want := range map[string]string{
		"(id INTEGER PRIMARY KEY)":                                              "[id]",
		"(id INTEGER PRIMARY KEY DESC)":                                         "[rowid]",
		"(id int PRIMARY KEY)":                                                  "[rowid]",
		"(u text NOT NULL UNIQUE, id text NOT NULL PRIMARY KEY)":                "[id]",
		"(u text NOT NULL UNIQUE)":                                              "[u]",
		"(a, b, PRIMARY KEY (b, a)) WITHOUT ROWID":                              "[b a]",
		"(a text COLLATE nocase NOT NULL, UNIQUE (a COLLATE binary))":           "[rowid]",
		"(a text COLLATE nocase, PRIMARY KEY (a COLLATE binary)) WITHOUT ROWID": "[]",
		"(RowID, x)":            "[_rowid_]",
		"(rowid, _rowid_, oid)": "[]",
	} {
		relation := resolve(t, newFixture(t, "CREATE TABLE t "+declaration).read(t), "T")
		equal(t, declaration, relation.Key, want)
		for _, name := range relation.Key {
			if column := relation.Column(name); column.Invisible != strings.Contains(name, "rowid") || column.Nullable {
				t.Errorf("%s: key column %+v", declaration, column)
			}
		}
	}
}

const virtualTables = `
CREATE TABLE posts (id INTEGER PRIMARY KEY, body text, size AS (length(body) + 1));
CREATE VIRTUAL TABLE search USING fts5(body, cont = 'posts', content_rowid = id);
CREATE VIRTUAL TABLE terms USING fts5vocab(search, row);
CREATE VIRTUAL TABLE own USING fts5(body);
CREATE VIRTUAL TABLE boxes USING rtree(id, x0, x1);
CREATE TABLE own_archive (x);
CREATE VIEW hits (n) AS SELECT rowid FROM search WHERE search MATCH "gate" /* end */;
CREATE VIEW broken AS SELECT * FROM gone;
CREATE TABLE json_tree (x);
INSERT INTO posts VALUES (7, 'the gate');
INSERT INTO search (search) VALUES ('rebuild');
INSERT INTO boxes VALUES (1, 0, 5);
ANALYZE;
PRAGMA writable_schema = ON;
INSERT INTO sqlite_schema VALUES ('table', 'old', 'old', 0, 'CREATE VIRTUAL TABLE old USING fts4(x)');`

func TestDefinitions(t *testing.T) {
	f := newFixture(t, virtualTables)
	s := f.read(t)
	for name, want := range map[string]string{
		"search": "main.posts", "terms": "main.search", "hits": "search match()", "broken": "gone",
	} {
		equal(t, name, formatNames(resolve(t, s, name).Definition.Names), want)
	}
	hits := resolve(t, s, "hits")
	equal(t, "view", fmt.Sprint(hits.Definition.Text, hits.Definition.Columns),
		`SELECT rowid FROM search WHERE search MATCH "gate"[n]`)
	equal(t, "digest", must(s.Sources(t.Context(), hits.Object))[0].Digest, hits.Definition.Digest)
	equal(t, "own content", resolve(t, s, "own").Definition, "<nil>")
	equal(t, "missing module", resolve(t, s, "old").Definition.Unreadable != "", "true")
	equal(t, "generated", resolve(t, s, "posts").Column("size").Expression, "length(body) + 1")
	for name, want := range map[string]policy.Reserve{
		"own_content": policy.SystemData, "BOXES_node": policy.SystemData, "sqlite_stat1": policy.SystemData,
		"SQLITE_master": policy.SystemObject, "sqlite_schema": policy.SystemObject, "own_archive": policy.Ordinary,
	} {
		equal(t, name, resolve(t, s, name).Object.Reserve, fmt.Sprint(want))
	}
	for _, name := range []string{
		"pragma_table_list", "dbstat", "sqlite_dbpage", "sqlite_stmt", "sqlite_temp_master", "json_each",
	} {
		equal(t, name, resolve(t, s, name), "<nil>")
	}
	statement := must(f.engine.Parse("SELECT changes(), drawbridge_hash(1, 2), nope() FROM json_each(1), json_tree(1)"))
	var verdicts []engine.Builtin
	for _, callees := range must(s.Resolve(t.Context(), &statement.Names, engine.ResolveOptions{})).Calls {
		verdicts = append(verdicts, callees.Builtin)
	}
	equal(t, "verdicts", verdicts, "[2 1 0 3 1]")

	equal(t, "view with MATCH and a quoted string", must(f.query(t, "SELECT n FROM hits")), "[[7]]")
	equal(t, "vocabulary", must(f.query(t, "SELECT term FROM terms")), "[[gate] [the]]")
	equal(t, "rtree", must(f.query(t, "SELECT id FROM boxes WHERE x1 > 2")), "[[1]]")
	_, err := f.query(t, `SELECT "misspelt" FROM posts`)
	wantFault(t, "a client's quoted string", err, fault.Database, "no such column")
}

func TestTriggersThatTouchTheirOwnRow(t *testing.T) {
	const audit = "; END; CREATE TRIGGER z AFTER UPDATE ON t BEGIN INSERT INTO log VALUES (1)"
	for _, c := range []struct{ sql, want string }{
		{"AFTER UPDATE ON t BEGIN UPDATE t SET at = date() WHERE id = NEW.id", "date()"},
		{"AFTER INSERT ON t BEGIN UPDATE T SET at = 1 WHERE new.rowid = t.rowid AND n", ""},
		{"BEFORE UPDATE ON t BEGIN UPDATE t SET at = 1 WHERE id = OLD.id", ""},
		{"AFTER UPDATE ON t BEGIN UPDATE t SET at = 1 WHERE id = NEW.id" + audit, ""},
		{"AFTER INSERT ON t BEGIN UPDATE t SET at = 1 WHERE id = NEW.id" + audit, "t:select,update(at)"},
		{"AFTER UPDATE ON t BEGIN UPDATE t SET at = (SELECT 1 FROM log) WHERE id = NEW.id", "log"},
		{"BEFORE INSERT ON t BEGIN UPDATE t SET at = 1 WHERE id = NEW.id", "t:select,update(at)"},
		{"AFTER UPDATE ON t BEGIN UPDATE t SET AT = 1 WHERE id = NEW.id OR n", "t:select,update(at)"},
		{"AFTER UPDATE ON t BEGIN UPDATE t SET at = 1 WHERE n = NEW.n", "t:select,update(at)"},
		{"AFTER UPDATE ON t BEGIN UPDATE t SET at = 1 WHERE id = NEW.n", "t:select,update(at)"},
		{"AFTER UPDATE ON t BEGIN UPDATE t SET rowid = 1 WHERE id = NEW.id", "t:select,update(id)"},
		{"AFTER UPDATE ON t BEGIN UPDATE OR REPLACE t SET at = 1 WHERE id = NEW.id", "t:select,update,delete(at)"},
		{"AFTER DELETE ON t BEGIN REPLACE INTO log VALUES (1)", "log:insert,delete"},
		{"AFTER DELETE ON t BEGIN INSERT INTO latest VALUES (1)", "latest:insert,delete"},
		{"AFTER DELETE ON t BEGIN REPLACE INTO relay VALUES (1)", "relay:insert,delete log:insert,delete"},
		{"AFTER DELETE ON t BEGIN UPDATE OR REPLACE relay SET x = 1; REPLACE INTO relay VALUES (1)",
			"relay:update,delete(x) relay:insert,delete log:insert,delete"},
	} {
		s := newFixture(t,
			`CREATE TABLE t (id INTEGER PRIMARY KEY, n, at); CREATE TABLE log (x);
			CREATE TABLE latest (x UNIQUE ON CONFLICT REPLACE);
			CREATE TABLE relay (x); CREATE TRIGGER r AFTER INSERT ON relay BEGIN INSERT INTO log VALUES (1); END;
			CREATE TRIGGER g `+c.sql+"; END").read(t)
		equal(t, c.sql,
			formatNames(must(engine.EffectsOf(t.Context(), s, resolve(t, s, "t"))).Triggers[0].Definition.Names),
			c.want)
	}
}

func TestForeignKeys(t *testing.T) {
	s := newFixture(t, `
		CREATE TABLE Parent (a, B, PRIMARY KEY (B, a));
		CREATE TABLE child (x, y, z REFERENCES gone,
			FOREIGN KEY (X, y) REFERENCES PARENT ON DELETE CASCADE ON UPDATE SET NULL);
		CREATE TABLE words (w text COLLATE nocase PRIMARY KEY);
		CREATE TABLE uses (w text REFERENCES words (W) ON DELETE CASCADE)`).read(t)
	effects := must(engine.EffectsOf(t.Context(), s, resolve(t, s, "parent")))
	key := effects.Referrers[0]
	equal(t, "referrers", fmt.Sprint(len(effects.Referrers), key.Child, key.Parent, key.ChildColumns, key.ParentColumns,
		key.OnDelete, key.OnUpdate,
		key.ChildTerms, effects.Partial), `1 main.child main.Parent [x y] [B a] 1 2 ["x" "y"] false`)
	equal(t, "another collation",
		must(engine.EffectsOf(t.Context(), s, resolve(t, s, "words"))).Referrers[0].ChildTerms,
		`["w" COLLATE "nocase"]`)
}

func TestInspector(t *testing.T) {
	s := newFixture(t, `
		CREATE TABLE b (id INTEGER PRIMARY KEY AUTOINCREMENT, Total real DEFAULT 1.5, name text UNIQUE);
		CREATE INDEX low ON b (lower(name), id) WHERE total > 0;
		CREATE VIEW a AS SELECT * FROM b;
		INSERT INTO b (name) VALUES ('x'), ('y')`).read(t)
	ctx := t.Context()
	equal(t, "tables", must(s.Objects(ctx, policy.Table, nil)), "[{main.b []   []}]")
	equal(t, "with system tables", len(must(s.Objects(ctx, policy.Table, []string{"main"}))), "4")
	equal(t, "search", must(s.Columns(ctx, engine.ColumnFilter{Fragment: "OTA"})),
		"[{main.b Total REAL} {main.a Total REAL}]")
	equal(t, "description", *must(s.Describe(ctx, resolve(t, s, "b"))),
		"{ 2 map[Total:1.5] map[] [id] [{sqlite_autoindex_b_1 [name] true } "+
			"{low [lower(name) id] false total > 0}] []}")
	_, err := s.Objects(ctx, policy.Role, nil)
	wantFault(t, "roles", err, fault.Refused, "no roles")
	_, err = s.Objects(ctx, policy.Procedure, nil)
	wantFault(t, "procedures", err, fault.Refused, "no stored functions")
}

func BenchmarkTenThousandTables(b *testing.B) {
	var script strings.Builder
	script.WriteString("BEGIN; CREATE TABLE t0 (id INTEGER PRIMARY KEY); PRAGMA writable_schema = ON;")
	for i := 1; i < 10_000; i++ {
		// CREATE TABLE takes time in proportion to the schema, and these tables are never read.
		fmt.Fprintf(&script,
			"INSERT INTO sqlite_schema VALUES ('table', 't%[1]d', 't%[1]d', 2, "+
				"'CREATE TABLE t%[1]d (id INTEGER PRIMARY KEY, parent REFERENCES t0", i)
		for column := range 18 {
			fmt.Fprintf(&script, ", c%d text", column)
		}
		script.WriteString(")');")
	}
	f := newFixture(b, script.String()+"COMMIT")
	for name, work := range map[string]func(engine.Session){
		"resolve": func(s engine.Session) { resolve(b, s, "t5000") },
		"search":  func(s engine.Session) { must(s.Columns(b.Context(), engine.ColumnFilter{Fragment: "c1"})) },
		"effects": func(s engine.Session) { must(engine.EffectsOf(b.Context(), s, resolve(b, s, "t0"))) },
	} {
		b.Run("first "+name, func(b *testing.B) {
			for b.Loop() {
				e := must(Open(f.Config))
				s := must(e.Read(b.Context()))
				work(s)
				s.Close()
				e.Close()
			}
		})
	}
}
