package drift

import (
	"cmp"
	"slices"
	"strings"

	"drawbridge/backend/policy"
)

// Held is a table, view or column that waits for review.
type Held struct {
	Object policy.Object
	Column string
	*Hold
}

// Name formats the held object's name for a message.
func (h Held) Name() string { return strings.TrimSuffix(h.Object.String()+"."+h.Column, ".") }

// Named finds a table by a name that the operator typed. It returns nil if there is none.
func (inv *Inventory) Named(schema, name string) *Table { return named(inv.Tables, schema, name) }

// Former is Named for a protected table that is gone.
func (inv *Inventory) Former(schema, name string) *Table { return named(inv.Vanished, schema, name) }

func named(tables []*Table, schema, name string) *Table {
	for _, t := range slices.Backward(tables) { // of several former tables, the latest
		if t.Object.Is(schema, name) {
			return t
		}
	}
	return nil
}

// Held lists the holds that make a difference under these rules. It omits one that an exact allow overrides.
func (inv *Inventory) Held(rules *Rules) (held []Held) {
	for _, t := range inv.Tables {
		if t.Hold != nil && (t.Hold.Strict || rules.withholds(t)) {
			held = append(held, Held{Object: t.Object, Hold: t.Hold})
			continue // its columns come up once it is released
		}
		for _, column := range t.Columns {
			if column.Hold != nil {
				held = append(held, Held{Object: t.Object, Column: column.Name, Hold: column.Hold})
			}
		}
	}
	return held
}

// withholds reports whether a hold that stops only wildcards takes anything from anybody.
func (r *Rules) withholds(t *Table) bool {
	hold := []policy.Hold{{Object: t.Object}}
	for i, allowed := range r.access(t).allowed {
		held := r.byRole[i].WithHolds(hold)
		stopped := func(a policy.Action) bool { return !held.Decide(t.Object, a).Allowed }
		if slices.ContainsFunc(allowed.Each(), stopped) {
			return true
		}
	}
	return false
}

// Release lifts the hold on a table, or on one of its columns.
func (inv *Inventory) Release(object policy.Object, column string) {
	switch t := inv.Find(object); {
	case t == nil:
	case column == "":
		t.Hold = nil
	case t.Column(column) != nil:
		t.Column(column).Hold = nil
	}
}

func (t *Table) release() {
	t.Hold = nil
	for i := range t.Columns {
		t.Columns[i].Hold = nil
	}
}

// Inherit releases a table that is being given another's denies and shields. Where those hide or mask columns, the
// columns that the other did not have are held, as they would have been in the other table.
func (inv *Inventory) Inherit(heir, source policy.Object, rules *Rules) {
	t := inv.Find(heir)
	original := cmp.Or(inv.Find(source), inv.Former(source.Schema, source.Name))
	t.Hold = nil
	if original == nil {
		return
	}
	shielded := slices.ContainsFunc(rules.shields(original), func(s *policy.Shield) bool { return s.Column != "" })
	for i, column := range t.Columns {
		switch old := original.Column(column.Name); {
		case column.Hold != nil:
		case old != nil:
			t.Columns[i].Hold = old.Hold
		case shielded:
			t.Columns[i].Hold = &Hold{Reason: ShieldedTable}
		}
	}
}
