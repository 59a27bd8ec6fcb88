package undo

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/gate/change"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// table is one table of an entry, with what the database says of it now.
type table struct {
	*change.Table
	effects *engine.Effects
}

// bind finds the entry's tables again, and refuses one that no longer has the columns of its images.
func bind(ctx context.Context, session engine.Session, entry *Entry) (tables []table, err error) {
	for _, t := range entry.Tables {
		if len(t.Rows) == 0 {
			continue
		}
		if t.Relation, err = guard.Lookup(ctx, session, guard.NameOf(t.Object)); err != nil {
			return nil, err
		}
		lost := func(name string) bool { return t.Relation.Column(name) == nil }
		if t.Relation == nil || slices.ContainsFunc(t.Columns, lost) ||
			!slices.Equal(t.Relation.Key, t.Key) && !slices.Equal(t.Relation.NullableKey, t.Key) {
			return nil, fault.New(fault.Changed, "the table %s has been dropped or altered since the write", t.Object)
		}
		t.Object = t.Relation.Object
		effects, err := session.Effects(ctx, t.Relation)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table{t, effects})
	}
	return tables, nil
}

// mostNamed is how many changed rows a refusal names.
const mostNamed = 10

// unchanged refuses unless every row is as the write left it.
func unchanged(ctx context.Context, reader change.Reader, tables []table) error {
	var named []string
	count := 0
	for _, t := range tables {
		keys, now, err := t.read(ctx, reader, latest)
		if err != nil {
			return err
		}
		for i, row := range t.Rows {
			if t.same(row.After, now[i]) {
				continue
			}
			if count++; count <= mostNamed {
				named = append(named, t.Object.String()+" ("+strings.Join(t.Key, ", ")+") = ("+strings.Join(keys[i], ", ")+")")
			}
		}
	}
	if count > 0 {
		return fault.New(fault.Changed, "nothing was undone, because rows have changed since the write (%d in all): %s", count, strings.Join(named, "; ")).
			WithHint("Undo the later writes first, or put these rows back as the write left them.")
	}
	return noNewChildren(ctx, reader, tables)
}

// IsBack reports whether every row is known to be as it was before the write.
func IsBack(ctx context.Context, reader change.Reader, entry *Entry) bool {
	tables, err := bind(ctx, reader.Session, entry)
	return err == nil && !slices.ContainsFunc(tables, func(t table) bool {
		_, now, err := t.read(ctx, reader, earliest)
		return err != nil || !slices.EqualFunc(t.Rows, now, func(row *change.Row, image []string) bool { return t.same(row.Before, image) })
	})
}

// read returns each row's key in one of its images, and what has that key now, if anything.
func (t table) read(ctx context.Context, reader change.Reader, image func(*change.Row) []string) (keys, now [][]string, err error) {
	positions := t.Positions(t.Key)
	for _, row := range t.Rows {
		keys = append(keys, change.Pick(image(row), positions))
	}
	found, err := reader.Images(ctx, t.Table, keys)
	for _, key := range keys {
		now = append(now, found[change.Join(key)])
	}
	return keys, now, err
}

func earliest(row *change.Row) []string {
	if row.Before != nil {
		return row.Before
	}
	return row.After
}

func latest(row *change.Row) []string {
	if row.After != nil {
		return row.After
	}
	return row.Before
}

// same compares two images but for the columns that the database maintains.
func (t table) same(a, b []string) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	for i, name := range t.Columns {
		if a[i] == b[i] {
			continue
		}
		if column := t.Relation.Column(name); !column.Generated && !column.Maintained && !slices.Contains(t.Maintained, name) {
			return false
		}
	}
	return true
}

// noNewChildren refuses where taking a key away would reach rows that came to refer to it later.
func noNewChildren(ctx context.Context, reader change.Reader, tables []table) error {
	for _, t := range tables {
		for _, key := range t.effects.Referrers {
			positions := t.Positions(key.ParentColumns)
			if slices.Contains(positions, -1) {
				return fault.New(fault.Changed, "the table %s has been dropped or altered since the write", t.Object)
			}
			var tuples [][]string
			for _, row := range t.Rows {
				if row.After == nil {
					continue
				}
				tuple := change.Pick(row.After, positions)
				if !slices.Contains(tuple, change.Null) && (row.Before == nil || !slices.Equal(tuple, change.Pick(row.Before, positions))) {
					tuples = append(tuples, tuple)
				}
			}
			if len(tuples) == 0 {
				continue
			}
			child, err := guard.Lookup(ctx, reader.Session, guard.NameOf(key.Child))
			if err != nil || child == nil || child.Screened && reacts(t, key) {
				return fault.New(fault.Refused, "the table %s, which refers to these rows, cannot be read", key.Child).WithCause(err)
			}
			columns, own := keysLeft(tables, key.Child)
			strangers, err := reader.CountBesides(ctx, reader.Referring(child, key, tuples), columns, own)
			if err != nil {
				return err
			}
			if strangers > 0 {
				return fault.New(fault.Changed, "nothing was undone, because rows of %s have come to refer to these rows of %s (%d in all)",
					key.Child, t.Object, strangers).WithHint("Undo the later writes first, or put these rows back as the write left them.")
			}
		}
	}
	return nil
}

// reacts reports whether the key would carry the undo on to its children, where it would otherwise stop it.
func reacts(t table, key engine.ForeignKey) bool {
	if t.Rows[0].Before == nil {
		return key.OnDelete != engine.Restrict
	}
	return key.OnUpdate != engine.Restrict
}

// keysLeft returns the keys of the rows that the write itself left in a table.
func keysLeft(tables []table, object policy.Object) (columns []string, keys [][]string) {
	i := slices.IndexFunc(tables, func(t table) bool { return t.Object.String() == object.String() })
	if i < 0 {
		return nil, nil
	}
	t := tables[i]
	positions := t.Positions(t.Key)
	for _, row := range t.Rows {
		if row.After != nil {
			keys = append(keys, change.Pick(row.After, positions))
		}
	}
	return t.Key, keys
}
