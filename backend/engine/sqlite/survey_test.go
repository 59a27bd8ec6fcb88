package sqlite

import (
	"fmt"
	"testing"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

func survey(t *testing.T, s engine.Session) []*engine.Relation {
	return must(s.Survey(t.Context(), func(string) bool { return true }))
}

// shape is what Survey and Resolve must agree on.
func shape(relation *engine.Relation) string {
	text := fmt.Sprintf("%#v %s %v", relation.Object, relation.ID, relation.Ancestors)
	for _, column := range relation.Columns {
		if !column.Pseudo {
			text += fmt.Sprintf(" %s:%d:%s", column.Name, column.ID, column.Type)
		}
	}
	return text
}

func TestSurveyAgreesWithResolve(t *testing.T) {
	f := newFixture(t, `CREATE TABLE pairs (a text, b int, c AS (b + 1) STORED, PRIMARY KEY (b, a));
		CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT, rowid);
		CREATE TRIGGER pairs AFTER INSERT ON counted BEGIN SELECT 1; END;`+virtualTables)
	other := must(Open(f.Config)) // so that neither answer comes from the other's cache
	defer other.Close()
	resolver := must(other.Read(t.Context()))
	defer resolver.Close()
	var listed []string
	for _, relation := range survey(t, f.read(t)) {
		listed = append(listed, fmt.Sprint(relation.Object.Name, len(relation.Columns), relation.Key))
		resolved := *resolve(t, resolver, relation.Object.Name)
		if resolved.Object.Kind == policy.View {
			resolved.Columns = nil
		}
		equal(t, relation.Object.Name, shape(relation), shape(&resolved))
	}
	equal(t, "listed", listed, "[pairs3 [b a] counted2 [id] posts3 [id] search1 [] terms3 [] own1 [] boxes3 [] "+
		"own_archive1 [] hits0 [] broken0 [] json_tree1 [] old0 []]")
	unwanted := must(resolver.Survey(t.Context(), func(string) bool { return false }))
	equal(t, "an unwanted schema", unwanted, "[]")
}

func TestIDFollowsARename(t *testing.T) {
	f := newFixture(t, "CREATE TABLE a (x); CREATE TABLE b (x)")
	id := func(name string) string {
		s := f.read(t)
		defer s.Close()
		return resolve(t, s, name).ID
	}
	a, b := id("a"), id("b")
	if a == "" || a == b {
		t.Fatalf("the IDs are %q and %q", a, b)
	}
	f.Exec(t, "ALTER TABLE a RENAME TO c; ALTER TABLE b RENAME TO a; ALTER TABLE c RENAME TO b; ALTER TABLE a ADD y")
	equal(t, "after a swap", id("a")+" "+id("b"), b+" "+a)
}
