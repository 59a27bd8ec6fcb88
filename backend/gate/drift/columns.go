package drift

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"drawbridge/backend/policy"
)

// numbered reports whether the pair's columns can be followed by their IDs.
func (p pair) numbered() bool { return p.evidence == byID && p.new.hasFirmID() }

// predecessor returns the remembered column that a surveyed one used to be, or nil.
func (p pair) predecessor(column Column) *Column {
	if !p.numbered() {
		return p.old.Column(column.Name)
	}
	if at := slices.IndexFunc(p.old.Columns, func(c Column) bool { return c.ID == column.ID }); at >= 0 {
		return &p.old.Columns[at]
	}
	return nil
}

// displaced reports whether the name of the old table's column i is gone, or may be another column's now. Without
// IDs, the sign of that is a change of order: a rename keeps a column's place.
func (p pair) displaced(i int) bool {
	old := p.old.Columns[i]
	now := p.new.Column(old.Name)
	switch {
	case now == nil:
		return true
	case p.numbered():
		return now.ID != old.ID
	}
	at := slices.IndexFunc(p.new.Columns, func(c Column) bool { return c.Name == now.Name })
	if at == i {
		return false
	}
	// A new column in its old place, with its type, may be the old one renamed.
	if i < at && p.old.Column(p.new.Columns[i].Name) == nil && p.new.Columns[i].Type == old.Type {
		return true
	}
	return !slices.Equal(sharedNames(p.old.Columns[:i], p.new), sharedNames(p.new.Columns[:at], p.old))
}

// sharedNames lists, sorted, the names of the columns that the other table has too.
func sharedNames(columns []Column, other *Table) (names []string) {
	for _, column := range columns {
		if other.Column(column.Name) != nil {
			names = append(names, strings.ToLower(column.Name))
		}
	}
	slices.Sort(names)
	return names
}

// guards reports whether a column is hidden, masked or held.
func (r *reconciler) guards(t *Table, column Column) bool {
	return column.Hold != nil || len(r.rules.columnShields(t, column.Name)) > 0
}

// judgeColumns sets the holds on the columns of a table that was there before.
func (r *reconciler) judgeColumns(p pair) {
	if slices.Equal(p.old.Columns, p.new.Columns) || p.new.Object.Kind == policy.View && len(p.old.Columns) == 0 {
		return
	}
	r.keepColumnHolds(p)
	r.followRenames(p)
	t := p.new
	isNew := func(column Column) bool {
		old := p.predecessor(column)
		return old == nil || r.rules.holdNew && old.Type != column.Type // ALTER ... USING can fill it from any other
	}
	added := slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return !isNew(c) })
	if len(added) > 0 && r.rules.protects && anyRoleHas(r.rules.access(t).allowed, rowActions) {
		alike := r.resemblance(t, added)
		for i, column := range t.Columns {
			if column.Hold == nil && isNew(column) {
				t.Columns[i].Hold = r.suspectColumn(p, column, alike)
			}
		}
	}
	for _, ancestor := range r.after.family(t)[1:] { // its hold covers this table too, and is released once
		for i, column := range t.Columns {
			if inherited := ancestor.Column(column.Name); inherited != nil && inherited.Hold != nil {
				t.Columns[i].Hold = nil
			}
		}
	}
}

// keepColumnHolds carries holds over, by identity and by name, and from a parent that the table has left.
func (r *reconciler) keepColumnHolds(p pair) {
	left := slices.DeleteFunc(r.before.family(p.old)[1:], func(t *Table) bool {
		return slices.Contains(p.new.Ancestors, t.Object)
	})
	for i, column := range p.new.Columns {
		sources := []*Column{p.predecessor(column), p.old.Column(column.Name)}
		for _, ancestor := range left {
			sources = append(sources, ancestor.Column(column.Name))
		}
		for _, source := range sources {
			if source != nil {
				p.new.Columns[i].Hold = cmp.Or(p.new.Columns[i].Hold, source.Hold)
			}
		}
	}
}

// followRenames holds each column that is, or may be, a guarded one under another name.
func (r *reconciler) followRenames(p pair) {
	for i, old := range p.old.Columns {
		if !r.guards(p.old, old) || !p.displaced(i) {
			continue
		}
		for _, column := range p.successors(i) {
			if column.Hold == nil && (old.Hold != nil || r.rules.losesColumn(p.old, old.Name, column.Name)) {
				column.Hold = &Hold{Reason: Renamed, Source: p.new.Object, SourceColumn: old.Name}
			}
		}
	}
}

// successors returns the columns that the old table's column i may have become.
func (p pair) successors(i int) (columns []*Column) {
	old := p.old.Columns[i]
	// It has moved up by one place for each earlier column that was dropped, maybe to free the name that it took.
	first := len(sharedNames(p.old.Columns[:i], p.new)) - 1
	for at := range p.new.Columns {
		column := &p.new.Columns[at]
		if p.numbered() && column.ID == old.ID || !p.numbered() && first <= at && at <= i && column.Type == old.Type {
			columns = append(columns, column)
		}
	}
	if last := len(columns) - 1; last > 0 && p.old.Column(columns[last].Name) == nil {
		return columns[last:] // a new name in its place explains it
	}
	return columns
}

// suspectColumn returns a hold if a new column may carry protected data. alike is that of all the table's new columns.
func (r *reconciler) suspectColumn(p pair, column Column, alike *Hold) *Hold {
	hasColumnShields := slices.ContainsFunc(r.rules.shields(p.old), func(s *policy.Shield) bool {
		return s.Column != ""
	})
	switch {
	case !r.rules.holdNew && slices.ContainsFunc(r.rules.columnShields(p.new, column.Name), isForEverybody):
		return nil
	case hasColumnShields:
		return &Hold{Reason: ShieldedTable}
	case p.new.Object.Kind == policy.View:
		return nil
	case r.rules.holdNew:
		return &Hold{Reason: New}
	case alike != nil && !slices.ContainsFunc(r.protected, func(t *Table) bool {
		return t.Object == alike.Source && t.Column(column.Name) != nil
	}):
		alike = nil
	}
	return cmp.Or(r.shielded[strings.ToLower(column.Name)], alike, r.vanished, sensitive(p.new, column))
}

func isForEverybody(s *policy.Shield) bool { return s.Role == "" }

// replacedFilterColumn returns a name that a row filter reads, and that may stand for another column now.
func (r *reconciler) replacedFilterColumn(p pair) string {
	if p.old == nil {
		return ""
	}
	for _, shield := range r.rules.shields(p.old) {
		if shield.Treatment != policy.Filter {
			continue
		}
		words := strings.FieldsFunc(strings.ToLower(shield.Predicate), isPunctuation)
		for _, column := range p.new.Columns { // while a name is missing, the filter blocks the table
			at := slices.IndexFunc(p.old.Columns, func(c Column) bool { return strings.EqualFold(c.Name, column.Name) })
			if mentions(words, column.Name) && (at < 0 && len(p.old.Columns) > 0 || at >= 0 && p.displaced(at)) {
				return column.Name
			}
		}
	}
	return ""
}

func isPunctuation(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// mentions reports whether the words of a predicate have each word of a name, however that is quoted.
func mentions(words []string, name string) bool {
	parts := strings.FieldsFunc(strings.ToLower(name), isPunctuation)
	return !slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(words, part) })
}
