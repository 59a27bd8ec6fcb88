package suite

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"drawbridge/backend/policy"
)

// thing is a table, view or function of a world.
type thing struct {
	kind, schema, name string
	body               string // a view's query, or a function's result
	reads              string // what a function's body names

	granted bool
	// filtered and hides say that a table has a row, or a column, that a shield holds back.
	filtered, hides bool
}

// world is a small database with random rules and shields, which the database's own means can mirror.
type world struct {
	*product
	annex  string // a second schema
	things []*thing
}

func newWorld(p *product) *world {
	w := &world{product: p, annex: p.db.Schema + "_annex"}
	for _, name := range []string{"base", "ta", "tb", "tc", "order", "Odd-One"} {
		w.things = append(w.things, &thing{kind: "table", name: name})
	}
	if p.db.Engine != "sqlite" {
		p.db.Exec(p.t, "CREATE SCHEMA "+w.annex)
		w.things = append(w.things, &thing{kind: "table", schema: w.annex, name: "ta"},
			&thing{kind: "function", name: "fa", body: "(SELECT min(a) + n FROM " + p.db.Schema + ".tc)", reads: "tc"},
			&thing{kind: "function", name: "fb", body: "fa(n) + 1", reads: "fa"})
	}
	w.things = append(w.things,
		&thing{kind: "view", name: "va", body: "SELECT a, b FROM ta"},
		&thing{kind: "view", name: "vb", body: "SELECT va.a, tb.b FROM va LEFT JOIN tb ON tb.a = va.a"},
		&thing{kind: "view", name: "vc", body: "WITH ta AS (SELECT b AS a, a AS b FROM tb) SELECT a, b FROM ta"},
		&thing{kind: "view", name: "vr"}) // its query is drawn anew each time
	for _, t := range w.things {
		t.schema = cmp.Or(t.schema, p.db.Schema)
	}
	if p.db.Engine == "postgres" {
		p.db.Exec(p.t, "GRANT USAGE ON SCHEMA "+w.annex+" TO PUBLIC; "+
			"ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
		w.things = append(w.things, &thing{kind: "function", schema: "public", name: "weight"},
			&thing{kind: "function", schema: "public", name: "near"})
	}
	return w
}

func (w *world) qualified(t *thing) string {
	if w.db.Engine == "mysql" {
		return t.schema + ".`" + t.name + "`"
	}
	return t.schema + `."` + t.name + `"`
}

// definition is the SQL that makes a thing. Views and functions run with their caller's rights.
func (w *world) definition(t *thing, number int) string {
	name := w.qualified(t)
	switch {
	case t.kind == "table":
		return fmt.Sprintf("CREATE TABLE %[1]s (a integer, b integer); INSERT INTO %[1]s VALUES (1, %[2]d), (2, NULL)",
			name, number+1)
	case t.kind == "view":
		return fmt.Sprintf(map[string]string{
			"sqlite":   "CREATE VIEW %s AS %s",
			"postgres": "CREATE VIEW %s WITH (security_invoker) AS %s",
			"mysql":    "CREATE SQL SECURITY INVOKER VIEW %s AS %s",
		}[w.db.Engine], name, t.body)
	case t.name == "weight":
		return "CREATE FUNCTION weight(base) RETURNS integer LANGUAGE sql AS 'SELECT $1.a'"
	case t.name == "near":
		return `CREATE FUNCTION near(integer, integer) RETURNS integer LANGUAGE sql AS 'SELECT abs($1 - $2)';
			CREATE OPERATOR <%> (LEFTARG = integer, RIGHTARG = integer, FUNCTION = near)`
	case w.db.Engine == "postgres":
		return fmt.Sprintf("CREATE FUNCTION %s(n integer) RETURNS integer STABLE LANGUAGE plpgsql AS 'BEGIN RETURN "+
			"%s; END'", name, t.body)
	}
	return fmt.Sprintf("CREATE FUNCTION %s(n integer) RETURNS integer READS SQL DATA SQL SECURITY INVOKER RETURN %s",
		name, t.body)
}

// each runs the SQL that it is given for each thing, as one script.
func (w *world) each(sql func(*thing) []string) {
	var script []string
	for _, t := range w.things {
		script = append(script, sql(t)...)
	}
	if len(script) > 0 {
		w.db.Exec(w.t, strings.Join(script, ";\n"))
	}
}

func (w *world) drop(chosen func(*thing) bool) {
	w.each(func(t *thing) []string {
		switch {
		case !chosen(t):
			return nil
		case w.db.Engine == "postgres":
			return []string{"DROP " + t.kind + " IF EXISTS " + w.qualified(t) + " CASCADE"}
		}
		return []string{"DROP " + t.kind + " IF EXISTS " + w.qualified(t)}
	})
}

// renew makes every thing again, and draws the rules and shields.
func (w *world) renew(random *rand.Rand, query func() string) {
	w.drop(func(*thing) bool { return true })
	w.each(func(t *thing) []string {
		if t.name == "vr" {
			return nil
		}
		return []string{w.definition(t, slices.Index(w.things, t))}
	})
	drawn := w.find("vr")
	for drawn.body = query(); w.db.Try(w.definition(drawn, 0)+"; SELECT * FROM vr") != nil; drawn.body = query() {
		w.db.Exec(w.t, "DROP VIEW IF EXISTS vr")
	}
	for _, t := range w.things {
		t.granted = t.name == "base" || random.IntN(6) > 0
		shieldable := t.kind == "table" && t.schema == w.db.Schema && t.name != "base" &&
			t.name != "tc" // functions read these two
		t.filtered = shieldable && random.IntN(4) == 0
		t.hides = shieldable && random.IntN(4) == 0
	}
	newRunner(w.product).arrange("forget", "")
	w.addShields()
	for _, kind := range []string{"table", "view", "function"} {
		w.addRules(kind, random.IntN(3))
	}
	w.releaseAll() // what the last world's denies and shields have held of this one
}

func (w *world) find(name string) *thing {
	return w.things[slices.IndexFunc(w.things, func(t *thing) bool { return t.name == name })]
}

func (w *world) addShields() {
	var shields []policy.Shield
	w.each(func(t *thing) (script []string) {
		if t.filtered {
			script = append(script, "INSERT INTO "+w.qualified(t)+" VALUES (9, 1)")
			shields = append(shields,
				policy.Shield{Treatment: policy.Filter, Table: t.name, Predicate: "a <= (SELECT max(a) FROM tc)"})
		}
		if t.hides {
			script = append(script, "ALTER TABLE "+w.qualified(t)+" ADD COLUMN secret integer")
			shields = append(shields, policy.Shield{Treatment: policy.Hide, Table: t.name, Column: "secret"})
		}
		if t.kind == "table" && w.db.Engine == "postgres" {
			script = append(script,
				"ANALYZE "+w.qualified(t)) // or it guesses at thousands of rows, and compiles the plans
		}
		return script
	})
	if len(shields) > 0 {
		w.shield(shields...)
	}
}

// addRules says what is granted in one of three ways: by name, as all but some, or as none but some.
func (w *world) addRules(kind string, way int) {
	names, action := map[bool][]string{}, map[bool]string{false: "select", true: "execute"}[kind == "function"]
	for _, t := range w.things {
		if t.kind == kind {
			names[t.granted] = append(names[t.granted], t.schema+"."+t.name)
		}
	}
	allowed, denied := names[true], []string(nil)
	switch way {
	case 1:
		allowed = []string{w.db.Schema + "*.*"}
		denied = names[false]
	case 2:
		denied = []string{"*.*"}
	}
	if allowed != nil {
		w.rule(policy.Allow, kind, strings.Join(allowed, ","), action)
	}
	if denied != nil {
		w.rule(policy.Deny, kind, strings.Join(denied, ","), action)
	}
}

// removeShielded takes out of the tables what the shields held back.
func (w *world) removeShielded() {
	w.each(func(t *thing) (script []string) {
		if t.filtered {
			script = append(script, "DELETE FROM "+w.qualified(t)+" WHERE a = 9")
		}
		if t.hides && w.db.Engine == "sqlite" {
			script = append(script, "PRAGMA writable_schema = ON") // or ALTER rejects some views that work
		}
		if t.hides {
			script = append(script, "ALTER TABLE "+w.qualified(t)+" DROP COLUMN secret")
		}
		return script
	})
}

func (w *world) grants() (grants []string) {
	for _, t := range w.things {
		if t.granted && t.kind == "function" {
			grants = append(grants, "EXECUTE ON FUNCTION "+w.qualified(t))
		} else if t.granted {
			grants = append(grants, "SELECT ON "+w.qualified(t))
		}
	}
	return grants
}

// ungranted takes in a function whose body is, as a server looks there only when it makes a call.
func (w *world) ungranted(t *thing) bool {
	return !t.granted || t.reads != "" && w.ungranted(w.find(t.reads))
}

func (w *world) String() string {
	var text strings.Builder
	for _, t := range w.things {
		if !t.granted || t.filtered || t.hides {
			fmt.Fprintf(&text, "%s.%s (granted %t, filtered %t, hides %t), ", t.schema, t.name, t.granted, t.filtered,
				t.hides)
		}
	}
	return text.String() + "vr is " + w.find("vr").body
}
