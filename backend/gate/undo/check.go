package undo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/gate/trigger"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// table is one table of a write, with what the database says of it now.
type table struct {
	*change.Table
	effects *engine.Effects
	// mayDiffer marks the columns that an undo cannot choose: computed ones, modification times and row versions.
	mayDiffer []bool
}

func altered(object policy.Object) error {
	return fault.New(fault.Changed, "the table %s has been dropped or altered since the write", object).
		WithID("undo.tableAltered")
}

// bind finds the write's tables again, and refuses one that no longer has the columns of its images.
func bind(ctx context.Context, reader change.Reader, stored []*change.Table) (tables []table, err error) {
	for _, t := range stored {
		if t.Relation, err = guard.Lookup(ctx, reader.Session, guard.NameOf(t.Object)); err != nil {
			return nil, err
		}
		lost := func(name string) bool { return t.Relation.Column(name) == nil }
		if t.Relation == nil || slices.ContainsFunc(t.Columns, lost) ||
			!slices.Equal(t.Relation.Key, t.Key) && !slices.Equal(t.Relation.NullableKey, t.Key) {
			return nil, altered(t.Object)
		}
		t.Object = t.Relation.Object
		bound := table{Table: t}
		if bound.effects, err = engine.EffectsOf(ctx, reader.Session, t.Relation); err != nil {
			return nil, err
		}
		maintained := trigger.Maintained(reader.Dialect.Syntax(), t.Relation, bound.effects)
		if bound.hasRowNumbers() {
			maintained = append(maintained, t.Relation.Key...)
		}
		for _, name := range t.Columns {
			column := t.Relation.Column(name)
			mayDiffer := column.Generated || column.Maintained || slices.Contains(maintained, column.Name)
			bound.mayDiffer = append(bound.mayDiffer, mayDiffer)
		}
		tables = append(tables, bound)
	}
	return tables, nil
}

// hasRowNumbers reports whether the rows are found by their primary key, and also have numbers that get reused.
func (t table) hasRowNumbers() bool { return !slices.Equal(t.Key, t.Relation.Key) }

// rowsWhere returns the rows that pass the test.
func (t table) rowsWhere(test func(*change.Row) bool) []*change.Row {
	return slices.DeleteFunc(slices.Clone(t.Rows), func(row *change.Row) bool { return !test(row) })
}

func isInserted(row *change.Row) bool { return row.Before == nil }
func isDeleted(row *change.Row) bool  { return row.After == nil }

// before and after return a row's image from one side of the write, or else the only one that it has.
func before(row *change.Row) []string {
	if isInserted(row) {
		return row.After
	}
	return row.Before
}

func after(row *change.Row) []string {
	if isDeleted(row) {
		return row.Before
	}
	return row.After
}

// keys returns the key of each row in one of its images.
func (t table) keys(rows []*change.Row, image func(*change.Row) []string) (keys [][]string) {
	positions := t.Positions(t.Key)
	for _, row := range rows {
		keys = append(keys, change.Pick(image(row), positions))
	}
	return keys
}

// current returns the row that has each key now, or nil.
func (t table) current(ctx context.Context, reader change.Reader, keys [][]string) (images [][]string, err error) {
	found, err := reader.Images(ctx, t.Table, keys)
	for _, key := range keys {
		images = append(images, found[change.Join(key)])
	}
	return images, err
}

// same compares two images in every column that must not differ.
func (t table) same(a, b []string) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	for i := range t.Columns {
		if !t.mayDiffer[i] && !change.Equal(a[i], b[i]) {
			return false
		}
	}
	return true
}

func (t table) describe(key []string) string {
	return fmt.Sprintf("%s (%s) = (%s)", t.Object, strings.Join(t.Key, ", "), strings.Join(key, ", "))
}

// mostNamed is how many changed rows a refusal names.
const mostNamed = 10

// unchanged refuses unless every row is as the write left it.
func unchanged(ctx context.Context, reader change.Reader, tables []table) error {
	var changed []string
	for _, t := range tables {
		keys := t.keys(t.Rows, after)
		now, err := t.current(ctx, reader, keys)
		if err != nil {
			return err
		}
		for i, row := range t.Rows {
			if !t.same(row.After, now[i]) {
				changed = append(changed, t.describe(keys[i]))
			}
		}
	}
	if len(changed) > 0 {
		named := strings.Join(changed[:min(len(changed), mostNamed)], "; ")
		return fault.New(fault.Changed, "nothing was undone, because rows have changed since the write (%d in all): %s",
			len(changed), named).
			WithHint("Undo the later writes first, or put these rows back as the write left them.").
			WithID("undo.rowsChanged")
	}
	for _, t := range tables {
		if err := t.noNewValues(ctx, reader); err != nil {
			return err
		}
		for _, key := range t.effects.Referrers {
			if err := t.noNewChildren(ctx, reader, key, tables); err != nil {
				return err
			}
		}
	}
	return nil
}

// restored refuses unless every row is as it was before the write.
func restored(ctx context.Context, reader change.Reader, tables []table) error {
	for _, t := range tables {
		keys := t.keys(t.Rows, before)
		now, err := t.current(ctx, reader, keys)
		if err != nil {
			return err
		}
		for i, row := range t.Rows {
			if !t.same(row.Before, now[i]) {
				return fault.New(fault.Refused, "nothing was undone, because the row %s did not come back as it was",
					t.describe(keys[i])).
					WithHint("A trigger on the table changes or skips the rows that the undo writes.").
					WithID("undo.notExact")
			}
		}
	}
	return nil
}

// noNewValues refuses to remove an inserted row that has been given a value in a column which was added later.
func (t table) noNewValues(ctx context.Context, reader change.Reader) error {
	keys := t.keys(t.rowsWhere(isInserted), after)
	for _, column := range t.Relation.Columns {
		if len(keys) == 0 || column.Generated || column.Pseudo || t.Positions([]string{column.Name})[0] >= 0 {
			continue
		}
		description, err := reader.Session.Describe(ctx, t.Relation)
		if err != nil {
			return err
		}
		dialect := reader.Dialect
		value := dialect.Literal(column, dialect.Quote(column.Name))
		initial := dialect.Literal(column, constant(dialect.Syntax(), description.Defaults[column.Name]))
		filled := 0
		err = reader.ForEachRow(ctx, reader.Having(t.Relation, t.Key, keys), []string{value, initial}, "",
			func(pair []string) error {
				if pair[0] != pair[1] && pair[0] != change.Null {
					filled++
				}
				return nil
			})
		if err != nil {
			return err
		}
		if filled > 0 {
			return fault.New(fault.Changed,
				"nothing was undone, because rows of %s have a value in the new column %s (%d in all)",
				t.Object, column.Name, filled).
				WithHint("The undo would delete these values with their rows. Clear them first if they can go.").
				WithID("undo.newColumn")
		}
	}
	return nil
}

// constant returns a column's default if that is a plain constant, which is safe to evaluate, and otherwise NULL.
func constant(syntax *sqltext.Syntax, expression string) string {
	tokens, _ := syntax.ScanStored(expression) // without tokens there is no constant
	tokens = slices.DeleteFunc(tokens, func(token sqltext.Token) bool { return token.IsAny("(", ")") })
	sign := ""
	if tokens.At(0).IsAny("-", "n") { // or the N of a Unicode string
		sign, tokens = tokens[0].Text, tokens[1:]
	}
	value := tokens.At(0)
	isConstant := value.Class == sqltext.String || value.Class == sqltext.Number || value.IsAny("true", "false")
	if isConstant && (len(tokens) == 1 || tokens[1].Is(":")) {
		return sign + value.Text
	}
	return change.Null
}

// noNewChildren refuses where taking a key away would reach rows that came to refer to it later.
func (t table) noNewChildren(ctx context.Context, reader change.Reader, key engine.ForeignKey, all []table) error {
	positions := t.Positions(key.ParentColumns)
	if slices.Contains(positions, -1) {
		return altered(t.Object)
	}
	var tuples [][]string
	for _, row := range t.Rows {
		tuple := change.Pick(after(row), positions)
		stays := !isInserted(row) && slices.EqualFunc(tuple, change.Pick(row.Before, positions), change.Equal)
		if stays || slices.Contains(tuple, change.Null) {
			continue
		}
		if slices.ContainsFunc(tuple, change.IsDigest) { // no foreign key referred to it at the time
			return altered(t.Object)
		}
		tuples = append(tuples, tuple)
	}
	if len(tuples) == 0 {
		return nil
	}
	reaction := key.OnUpdate
	if isInserted(t.Rows[0]) {
		reaction = key.OnDelete
	}
	// Rows that the account cannot see would stop the undo, unless the key carries it on to them.
	child, err := guard.Lookup(ctx, reader.Session, guard.NameOf(key.Child))
	if err != nil || child == nil || child.Screened && reaction != engine.Restrict {
		return fault.New(fault.Refused, "the table %s, which refers to these rows, cannot be read", key.Child).
			WithCause(err).WithID("undo.referrerUnreadable")
	}
	columns, own := keysLeft(all, key.Child)
	strangers, err := reader.CountBesides(ctx, reader.Referring(child, key, tuples), columns, own)
	if err != nil || strangers == 0 {
		return err
	}
	return fault.New(fault.Changed,
		"nothing was undone, because rows of %s have come to refer to these rows of %s (%d in all)",
		key.Child, t.Object, strangers).
		WithHint("Undo the later writes first, or put these rows back as the write left them.").
		WithID("undo.newReferences")
}

// keysLeft returns the keys of the rows that the write itself left in a table.
func keysLeft(tables []table, object policy.Object) (columns []string, keys [][]string) {
	for _, t := range tables {
		if t.Object.String() == object.String() {
			return t.Key, t.keys(t.rowsWhere(func(row *change.Row) bool { return !isDeleted(row) }), after)
		}
	}
	return nil, nil
}
