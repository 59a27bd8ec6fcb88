package mysql

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// MariaDB reads a file for each table of which information_schema is asked more than the name. So the listings here
// take the names from there, ask InnoDB's own dictionary about them where the account has PROCESS, and have files
// read only for the rest. Nothing is kept beyond one session.

// listed is a table or view.
type listed struct {
	object   policy.Object
	innoDBID string // empty unless InnoDB's dictionary has it
}

// relations lists the tables and views together, and a read asks only once.
func (s *session) relations(ctx context.Context, system []string) (all []listed, err error) {
	where := outsideSystem("TABLE_SCHEMA", system)
	if s.listing.where == where && !s.writing {
		return s.listing.all, nil
	}
	const kinds = "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES"
	questions := []string{kinds + where}
	if s.server.mariaDB {
		answers, err := s.ask(ctx, "SELECT NAME, TABLE_ID FROM information_schema.INNODB_SYS_TABLES",
			"SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES"+where)
		if err != nil {
			return nil, err
		}
		if firstFailure(answers...) == nil {
			var others []policy.Object
			all, others = s.server.splitByInnoDB(answers[1].rows, answers[0].rows)
			questions = forTables(kinds, others, "")
		}
	}
	rows, err := s.rowsByTable(ctx, questions)
	if err != nil {
		return nil, err
	}
	for _, known := range all { // a question also matches the names that differ only in case
		delete(rows, tableOf(known.object))
	}
	for table, row := range rows {
		all = append(all, listed{object: s.server.object(relationKind(row[0][2]), table[0], table[1])})
	}
	slices.SortFunc(all, func(a, b listed) int { return byName(a.object, b.object) })
	s.listing.where, s.listing.all = where, all
	return all, nil
}

func (s *server) splitByInnoDB(names, dictionary [][]string) (found []listed, others []policy.Object) {
	ids := make(map[string]string, len(dictionary))
	for _, row := range dictionary {
		if !strings.ContainsAny(row[0], "@#") { // an escape or a partition, so not the table's own name
			ids[row[0]] = row[1]
		}
	}
	for _, row := range names {
		if table, id := s.object(policy.Table, row[0], row[1]), ids[row[0]+"/"+row[1]]; id != "" {
			found = append(found, listed{table, id})
		} else {
			others = append(others, table)
		}
	}
	return found, others
}

func tableOf(o policy.Object) [2]string { return [2]string{o.Schema, o.Name} }

func byName(a, b policy.Object) int {
	return cmp.Or(strings.Compare(a.Schema, b.Schema), strings.Compare(a.Name, b.Name))
}

// forTables limits a question to some tables, with one copy of it for each schema.
func forTables(question string, tables []policy.Object, also string) (questions []string) {
	names := map[string][]string{}
	for _, table := range tables {
		names[table.Schema] = append(names[table.Schema], quoteString(table.Name))
	}
	for schema, list := range names {
		where := " WHERE TABLE_SCHEMA = " + quoteString(schema)
		where += " AND TABLE_NAME IN (" + strings.Join(list, ", ") + ")"
		questions = append(questions, question+where+also)
	}
	return questions
}

// rowsByTable takes questions whose rows start with a table's schema and name.
func (s *session) rowsByTable(ctx context.Context, questions []string) (map[[2]string][][]string, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	answers, err := s.must(ctx, questions...)
	rows := map[[2]string][][]string{}
	for _, a := range answers {
		for _, row := range a.rows {
			rows[[2]string(row)] = append(rows[[2]string(row)], row)
		}
	}
	return rows, err
}

// AddComments implements engine.LateCommenter.
func (s *session) AddComments(ctx context.Context, entries []engine.Entry) error {
	var tables []policy.Object
	for _, entry := range entries {
		if entry.Object.Kind == policy.Table {
			tables = append(tables, entry.Object)
		}
	}
	const comments = "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_COMMENT FROM information_schema.TABLES"
	rows, err := s.rowsByTable(ctx, forTables(comments, tables, ""))
	for i, entry := range entries {
		if found := rows[tableOf(entry.Object)]; found != nil {
			entries[i].Comment = found[0][2]
		}
	}
	return err
}

// Columns implements engine.Inspector.
func (s *session) Columns(ctx context.Context, filter engine.ColumnFilter) (entries []engine.ColumnEntry, err error) {
	const columns = "SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, ORDINAL_POSITION" +
		" FROM information_schema.COLUMNS"
	objects, questions := filter.Of, forTables(columns, filter.Of, "")
	if len(objects) == 0 && filter.Fragment != "" {
		var all bool
		if objects, all, err = s.mayHaveColumn(ctx, filter.Fragment); err != nil {
			return nil, err
		}
		matches := " AND " + holdsFragment("COLUMN_NAME", filter.Fragment)
		if questions = []string{columns + outsideSystem("TABLE_SCHEMA", nil) + matches}; !all {
			questions = forTables(columns, objects, matches)
		}
	}
	byTable, err := s.rowsByTable(ctx, questions)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		rows := byTable[tableOf(o)]
		slices.SortFunc(rows, func(a, b []string) int { // by position, which is a number
			return cmp.Or(len(a[4])-len(b[4]), strings.Compare(a[4], b[4]))
		})
		for _, row := range rows {
			entries = append(entries, engine.ColumnEntry{Of: o, Name: row[2], Type: row[3]})
		}
	}
	return entries, nil
}

func holdsFragment(column, fragment string) string {
	return "LOCATE(LOWER(" + quoteString(fragment) + "), LOWER(" + column + "))"
}

// mayHaveColumn lists the relations, less those in which InnoDB knows of no column with the fragment in its name.
func (s *session) mayHaveColumn(ctx context.Context, fragment string) (objects []policy.Object, all bool, err error) {
	relations, err := s.relations(ctx, nil)
	if err != nil {
		return nil, false, err
	}
	kept := map[string]bool{"": true}
	if slices.ContainsFunc(relations, func(r listed) bool { return r.innoDBID != "" }) {
		answers, err := s.must(ctx, "SELECT DISTINCT TABLE_ID FROM information_schema.INNODB_SYS_COLUMNS WHERE "+
			holdsFragment("NAME", fragment))
		if err != nil {
			return nil, false, err
		}
		for _, row := range answers[0].rows {
			kept[row[0]] = true
		}
	}
	for _, r := range relations {
		if kept[r.innoDBID] {
			objects = append(objects, r.object)
		}
	}
	return objects, len(objects) == len(relations), nil
}
