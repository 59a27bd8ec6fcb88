package grammar

import (
	"cmp"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
)

// View reads the SELECT that information_schema prints: always in the default sql_mode, and, unlike the one in the
// CREATE statement, with every table's schema.
func (s Server) View(schema, printed, created string) *engine.Definition {
	printed, exact := restoreStrings(printed, created)
	definition := &engine.Definition{
		Text:   s.qualifyStoredCalls(s.withoutRollupMarks(printed), schema),
		Scope:  engine.Scope{schema},
		Digest: engine.Digest(printed),
	}
	statement, err := s.Parse(definition.Text)
	if err != nil || statement.Kind != engine.ReadStatement {
		definition.Unreadable = unknownSyntax
		return definition
	}
	definition.Names, definition.Inlinable = statement.Names, exact
	return definition
}

// Agrees reports whether a view's definition names every table that its CREATE statement does.
func (s Server) Agrees(definition *engine.Definition, created string) bool {
	r, err := s.newReader(created, "")
	if err != nil || created == "" || definition.Unreadable != "" {
		return true
	}
	r.walk(r.Find(0, len(r.Tokens), "as")+1, len(r.Tokens), cteScope{}, inExpression)
	return !slices.ContainsFunc(r.names.Relations, func(shown engine.RelationRef) bool {
		return !slices.ContainsFunc(definition.Relations, func(ref engine.RelationRef) bool {
			return strings.EqualFold(ref.Name.Object, shown.Name.Object)
		})
	})
}

// restoreStrings takes a view's strings from SHOW CREATE where information_schema has put ? for characters
// that its own character set lacks.
func restoreStrings(printed, created string) (text string, exact bool) {
	if !strings.Contains(printed, "?") {
		return printed, true
	}
	stringsOf := func(sql string) sqltext.Tokens {
		tokens, _ := Syntax.Scan(sql, sqltext.DefinitionLimits)
		return slices.DeleteFunc(tokens, func(t sqltext.Token) bool { return t.Class != sqltext.String })
	}
	lossy, whole := stringsOf(printed), stringsOf(created)
	if len(lossy) != len(whole) {
		return printed, false
	}
	edits := make([]sqltext.Edit, len(lossy))
	for i := range lossy {
		edits[i] = sqltext.Edit{Span: lossy[i].Span, With: whole[i].Text}
	}
	return sqltext.Splice(printed, sqltext.Whole(printed), edits), true
}

// withoutRollupMarks removes the calls that MySQL prints around the items of a ROLLUP, and cannot read back.
func (s Server) withoutRollupMarks(text string) string {
	r, err := s.newReader(text, "")
	if err != nil || r.server.MariaDB {
		return text
	}
	var edits []sqltext.Edit
	for i, t := range r.Tokens {
		if t.IsAny("rollup_group_item", "rollup_sum_switcher") && r.At(i+1).Is("(") {
			first, end := r.SkipAny(i+2, "distinct"), r.Closer(i+1)
			opening, closing := r.Span(i, first), r.Span(r.Find(i+2, end, ","), end+1)
			edits = append(edits, sqltext.Edit{Span: opening}, sqltext.Edit{Span: closing})
		}
	}
	return sqltext.Splice(text, sqltext.Whole(text), edits)
}

// qualifyStoredCalls lets a view's text mean the same from any database. The servers quote a stored function's
// name and never a built-in's.
func (s Server) qualifyStoredCalls(text, schema string) string {
	r, err := s.newReader(text, "")
	if err != nil {
		return text
	}
	r.statement(0, len(r.Tokens))
	var edits []sqltext.Edit
	for i, t := range r.Tokens {
		if t.Class == sqltext.Quoted && t.plain == plainFunction && r.At(i+1).Is("(") {
			edits = append(edits, sqltext.Edit{Span: t.Span, With: Quote(schema) + "." + t.Text})
		}
	}
	return sqltext.Splice(text, sqltext.Whole(text), edits)
}

// MergeTable finds the members of a MERGE table in its CREATE statement.
func (s Server) MergeTable(schema, created string) *engine.Definition {
	r, err := s.newReader(created, "")
	if err != nil || created == "" {
		return &engine.Definition{Unreadable: "the account cannot see the members of this MERGE table"}
	}
	definition := &engine.Definition{Scope: engine.Scope{schema}}
	if union := r.Find(0, len(r.Tokens), "union"); r.SeesAt(union, "union", "=", "(") {
		end := r.Closer(union + 2)
		for i := union + 3; i < end; i++ {
			var member engine.RelationRef
			member, i = r.relation(i)
			member.Name.Schema = cmp.Or(member.Name.Schema, schema)
			definition.Relations = append(definition.Relations, member)
		}
		definition.Digest = engine.Digest(r.Span(union, end).In(created))
	}
	if r.err != nil {
		definition.Unreadable = unknownSyntax
	}
	return definition
}
