package mssql

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"drawbridge/backend/engine"
)

// shape is what Survey and Resolve must agree on.
func shape(relation *engine.Relation) string {
	text := fmt.Sprintf("%#v %s %v", relation.Object, relation.ID, relation.Ancestors)
	for _, column := range relation.Columns {
		text += fmt.Sprintf(" %s:%d:%s", column.Name, column.ID, column.Type)
	}
	return text
}

func TestSurveyAgreesWithResolve(t *testing.T) {
	s := newServer(t, `CREATE SCHEMA unwanted
		GO
		CREATE TYPE code FROM varchar(8)
		GO
		CREATE TABLE Pairs (a nvarchar(9) NOT NULL, gone int, b int NOT NULL, c AS (b + 1), d code, PRIMARY KEY (b, a))
		CREATE TABLE unwanted.other (x int)
		ALTER TABLE Pairs DROP COLUMN gone
		GO
		CREATE VIEW firsts AS SELECT a FROM Pairs
		GO
		CREATE FUNCTION ones() RETURNS TABLE AS RETURN SELECT 1 AS one`)
	session := s.session()
	wanted := func(schema string) bool { return schema != "unwanted" }
	var listed []string
	for _, relation := range must(session.Survey(t.Context(), wanted))(t) {
		listed = append(listed, fmt.Sprint(relation.Object.Kind, len(relation.Columns), relation.Key))
		equal(t, shape(relation), shape(s.relation(session, relation.Object.Name)))
	}
	slices.Sort(listed)
	equal(t, listed, []string{"table4 [b a]", "view1 []"})
}

func TestVerifyNoticesAnotherTableOfTheSameShape(t *testing.T) {
	s := newServer(t, "CREATE TABLE a (x int, y int) CREATE TABLE b (x int, y int)")
	session := s.session()
	a, b := s.relation(session, "a"), s.relation(session, "b")
	s.Exec(t, `EXEC sp_rename 'a', 'c', 'OBJECT'; EXEC sp_rename 'b', 'a', 'OBJECT'
		EXEC sp_rename 'c.y', 'z', 'COLUMN'`)
	equal(t, errors.Is(session.Verify(t.Context()), engine.ErrStale), true)

	session = s.session()
	renamed := s.relation(session, "c")
	equal(t, a.ID != b.ID && a.Columns[1].ID > a.Columns[0].ID, true)
	equal(t, []string{renamed.ID, s.relation(session, "a").ID}, []string{a.ID, b.ID})
	equal(t, renamed.Column("z").ID, a.Column("y").ID)
}
