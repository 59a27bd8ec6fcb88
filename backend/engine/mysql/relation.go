package mysql

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// inTable names one table with constants, which spares MariaDB from opening any other.
func inTable(schema, table string) string {
	return " WHERE TABLE_SCHEMA = " + quoteString(schema) + " AND TABLE_NAME = " + quoteString(table)
}

// The questions about a relation.
const (
	savepoint = iota
	lock
	lockOutcome
	shownBefore
	tableRow
	columnRows
	uniqueRows
	viewRow
	shownAfter
	unlock
)

// relationQuestions holds the definition locked while it asks, or two changes in a row could pair one's
// fingerprint with the other's text. An account that may not read the table gets no lock, hence the second SHOW CREATE.
func relationQuestions(name engine.Name) []string {
	if strings.EqualFold(name.Schema, "information_schema") { // its names have no case, except to MySQL's own listings
		name = engine.Name{Schema: "information_schema", Object: strings.ToUpper(name.Object)}
	}
	table := quote(name.Schema) + "." + quote(name.Object)
	show, where := "SHOW CREATE TABLE "+table, inTable(name.Schema, name.Object)
	return []string{
		savepoint:   "SAVEPOINT catalogue",
		lock:        lockStatement(table),
		lockOutcome: "SELECT 1",
		shownBefore: show,
		tableRow: `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, ENGINE,
			(SELECT e.TRANSACTIONS FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE)
			FROM information_schema.TABLES t` + where,
		columnRows: `SELECT COLUMN_NAME, COLUMN_TYPE, DATA_TYPE, IS_NULLABLE, EXTRA, GENERATION_EXPRESSION
			FROM information_schema.COLUMNS` + where + " ORDER BY ORDINAL_POSITION",
		uniqueRows: "SELECT INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS" + where +
			" AND NON_UNIQUE = 0 ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX",
		viewRow:    "SELECT VIEW_DEFINITION FROM information_schema.VIEWS" + where,
		shownAfter: show,
		unlock:     "ROLLBACK TO SAVEPOINT catalogue",
	}
}

func (s *session) loadRelation(name engine.Name, questions []string, answers []answer) (*entry, error) {
	shown, table := answers[shownBefore], answers[tableRow]
	isNew := answers[lockOutcome].failure.is(erNoSuchTable) && shown.failure == nil
	if isNew || shown.digest() != answers[shownAfter].digest() {
		return nil, engine.ErrStale
	}
	e := &entry{}
	relyOn := func(indexes ...int) {
		for _, i := range indexes {
			e.facts = append(e.facts, newFact(questions[i], answers[i]))
		}
	}
	if relyOn(shownBefore); shown.failure.is(erNoSuchTable, erUnknownDatabase, erUnknownSystemTable) {
		return e, nil
	} else if shown.failure != nil { // the account may not ask that way
		relyOn(tableRow, columnRows, uniqueRows, viewRow)
	}
	if len(table.rows) != 1 {
		return e, nil
	}
	if err := firstFailure(answers[columnRows], answers[uniqueRows], answers[viewRow]); err != nil {
		return nil, err
	}
	r := &engine.Relation{Object: s.server.object(relationKind(table.cell(0, 2)), table.cell(0, 0), table.cell(0, 1))}
	created := shown.cell(0, 1)
	for _, row := range answers[columnRows].rows {
		r.Columns = append(r.Columns, s.server.column(row, created))
		e.mayBeFloat = e.mayBeFloat || row[2] == "float"
	}
	e.relation, r.Key = r, key(r, answers[uniqueRows].rows)
	if refusal := answers[lockOutcome].failure; refusal == nil {
		e.table = quote(name.Schema) + "." + quote(name.Object)
	} else {
		e.lockAttempt = []fact{{question: questions[lock]}, newFact(questions[lockOutcome], answers[lockOutcome])}
		if refusal.is(erTableDenied) { // an account that only inserts cannot read keys back
			r.Key = nil
		}
	}
	e.mayBeJSON = containsFold(created, "json_")
	switch storage := strings.ToUpper(table.cell(0, 3)); {
	case r.Object.Kind == policy.View:
		r.Definition = s.server.readView(r, answers[viewRow].cell(0, 0), created)
		e.source = engine.Source{Text: r.Definition.Text, Digest: r.Definition.Digest}
		if !s.server.grammar().Agrees(r.Definition, created) {
			return nil, engine.ErrStale
		}
		// SHOW CREATE prints a CTE and a table alike. Nor does it lock: the view may have changed and changed back.
		isWhole := showsQuery(created, answers[viewRow].cell(0, 0), r.Object.Schema) && !containsFold(created, "with ")
		if shown.failure == nil && !isWhole {
			relyOn(viewRow)
		}
	case storage == "MRG_MYISAM":
		r.Definition = s.server.grammar().MergeTable(r.Object.Schema, created)
		for _, member := range r.Definition.Relations { // a write reaches them too
			r.Descendants = append(r.Descendants, s.server.object(policy.Table, member.Name.Schema, member.Name.Object))
		}
	case storage == "OQGRAPH":
		r.Definition = &engine.Definition{Unreadable: "its storage engine reads another table"}
	}
	r.NonTransactional = r.Object.Kind == policy.Table && table.cell(0, 4) != "YES"
	return e, nil
}

// showsQuery reports whether a CREATE VIEW ends in that query. It may leave out the view's own schema.
func showsQuery(created, query, schema string) bool {
	own := quote(schema) + "."
	return strings.HasSuffix(strings.ReplaceAll(created, own, ""), " AS "+strings.ReplaceAll(query, own, ""))
}

// relationKind takes a sequence, and a view that the server itself computes, for a table.
func relationKind(tableType string) policy.Kind {
	if tableType == "VIEW" {
		return policy.View
	}
	return policy.Table
}

func (s *server) column(row []string, created string) engine.Column {
	extra := strings.ToLower(row[4])
	c := engine.Column{
		Name: row[0], Type: row[1], Class: classOf(row[2]), Nullable: row[3] == "YES", Expression: row[5],
		Identity: strings.Contains(extra, "auto_increment"), Maintained: strings.Contains(extra, "on update"),
		Generated: strings.Contains(extra, " generated") || row[5] != "",
		Invisible: strings.Contains(extra, "invisible"),
	}
	switch {
	case c.Expression == "ROW START" || c.Expression == "ROW END":
		c.Expression, c.Maintained = "", true
	case !s.mariaDB: // MySQL escapes the expression once more
		c.Expression = strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(c.Expression)
	}
	if row[2] == "enum" && !hasEmptyMember(c.Type) {
		c.Rejects = "''"
	}
	if strings.Contains(created, " CHECK (json_valid("+quote(c.Name)+"))") { // what MariaDB makes of the type JSON
		c.Class = engine.JSONClass
	}
	return c
}

// hasEmptyMember reads an ENUM's type, in which a member's own quotes are doubled.
func hasEmptyMember(enum string) bool {
	quoted := false
	for i := range len(enum) {
		if !quoted && (strings.HasPrefix(enum[i:], ",'',") || strings.HasPrefix(enum[i:], ",'')") ||
			strings.HasPrefix(enum[i:], "('',") || enum[i:] == "('')") {
			return true
		}
		quoted = quoted != (enum[i] == '\'')
	}
	return false
}

func classOf(dataType string) engine.Class {
	switch dataType {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double", "bit", "year":
		return engine.NumberClass
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set":
		return engine.TextClass
	case "date", "time", "datetime", "timestamp":
		return engine.TimeClass
	case "uuid":
		return engine.UUIDClass
	case "json":
		return engine.JSONClass
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector", "geometry":
		return engine.BinaryClass
	}
	if isConstructor(dataType) {
		return engine.BinaryClass
	}
	return engine.OtherClass
}

// key picks the first unique index whose parts are all columns without NULLs.
func key(r *engine.Relation, uniqueParts [][]string) []string {
	for _, parts := range groupBy(uniqueParts, 1) {
		var columns []string
		for _, part := range parts {
			if column := r.Column(part[1]); column != nil && !column.Nullable {
				columns = append(columns, column.Name)
			}
		}
		if len(columns) == len(parts) {
			return columns
		}
	}
	return nil
}

// groupBy splits rows into runs that agree in their first cells.
func groupBy(rows [][]string, cells int) (groups [][][]string) {
	start := 0
	for i := range rows {
		if i+1 == len(rows) || !slices.Equal(rows[i][:cells], rows[i+1][:cells]) {
			groups, start = append(groups, rows[start:i+1]), i+1
		}
	}
	return groups
}

func (s *server) readView(view *engine.Relation, printed, created string) *engine.Definition {
	schema := view.Object.Schema
	if printed == "" {
		return &engine.Definition{Scope: engine.Scope{schema}, Unreadable: "the account lacks SHOW VIEW on it"}
	}
	definition := s.grammar().View(schema, printed, created)
	header, _, _ := strings.Cut(created, " AS ")
	hasColumnList := !strings.HasSuffix(header, quote(view.Object.Name)) // which MySQL keeps apart
	if hasColumnList && definition.Unreadable == "" {
		for _, column := range view.Columns {
			definition.Columns = append(definition.Columns, column.Name)
		}
	}
	return definition
}
