package drift

import (
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// Watch tells, without I/O, whether what a call meets in the database is still as the inventory has it. It is safe
// for concurrent use.
type Watch struct {
	*Inventory
	rules *Rules
	// protected has the tables that a deny, shield or hold covers, by signature.
	protected map[string][]*Table
	// protectsViews says that some view is among them, so that views must be told apart by their columns.
	protectsViews bool
}

// NewWatch prepares the comparisons.
func NewWatch(inv *Inventory, rules *Rules) *Watch {
	w := &Watch{Inventory: inv, rules: rules, protected: map[string][]*Table{}}
	for _, t := range inv.Tables {
		denied := rules.hasRule(t, isDeny) && anyRoleHas(rules.access(t).denied, rowActions)
		if denied || len(rules.shields(t)) > 0 || t.Hold != nil || t.holdsColumns() {
			w.protected[t.signature()] = append(w.protected[t.signature()], t)
			w.protectsViews = w.protectsViews || t.Object.Kind == policy.View
		}
	}
	return w
}

// ignores reports whether an object is one that no survey needs to list.
func (w *Watch) ignores(o policy.Object) bool {
	return o.Reserve != policy.Ordinary || !o.IsRelation() || w.Find(o) == nil && !w.rules.Names(o.Schema)
}

// HasObject reports whether an object of a listing is known.
func (w *Watch) HasObject(o policy.Object) bool { return w.ignores(o) || w.Find(o) != nil }

// HasColumn reports whether a column of a listing is known.
func (w *Watch) HasColumn(o policy.Object, column string) bool {
	t := w.Find(o)
	return w.ignores(o) || t != nil && (w.ignoresColumns(t) || t.Column(column) != nil)
}

func (w *Watch) ignoresColumns(t *Table) bool {
	return t.Object.Kind == policy.View && (!w.protectsViews || len(t.Columns) == 0)
}

// Has reports whether a resolved table or view is the one that the inventory has under its name.
func (w *Watch) Has(relation *engine.Relation) bool {
	if w.ignores(relation.Object) {
		return true
	}
	t := w.Find(relation.Object)
	if t == nil || t.ID != relation.ID || t.Object.Kind != relation.Object.Kind ||
		len(t.Ancestors) != len(relation.Ancestors) {
		return false
	}
	if slices.ContainsFunc(relation.Ancestors, func(o policy.Object) bool { return !slices.Contains(t.Ancestors, o) }) {
		return false
	}
	for _, descendant := range relation.Descendants {
		child := w.Find(descendant)
		// A member of a MySQL MERGE table does not know its parent.
		if !w.HasObject(descendant) || t.hasFirmID() && (child == nil || !slices.Contains(child.Ancestors, t.Object)) {
			return false
		}
	}
	return w.ignoresColumns(t) || t.Object.Kind == policy.View && relation.Columns == nil ||
		sameColumns(t.Columns, relation.Columns)
}

func sameColumns(known []Column, resolved []engine.Column) bool {
	for _, column := range resolved {
		if column.Pseudo {
			continue
		}
		if len(known) == 0 || known[0].Name != column.Name || known[0].ID != column.ID || known[0].Type != column.Type {
			return false
		}
		known = known[1:]
	}
	return len(known) == 0
}

// AlsoCheck returns what else must be as the inventory has it before a relation that Has accepts can be served.
// That is a view whose columns were not loaded, and each twin: a protected table with the same columns, which could
// have taken the place of the relation or of one of its children with no ID to show it.
func (w *Watch) AlsoCheck(relation *engine.Relation) (objects []policy.Object) {
	t := w.Find(relation.Object)
	if t == nil || t.ID != "" && len(relation.Descendants) == 0 {
		return nil
	}
	if relation.Columns == nil && !w.ignoresColumns(t) {
		objects = append(objects, t.Object)
	}
	for _, twin := range w.protected[t.signature()] {
		if twin != t && !slices.Contains(twin.Ancestors, t.Object) {
			objects = append(objects, twin.Object)
		}
	}
	return objects
}

// StorageID returns the number that a known table's storage must still have. It is empty where that is not worth a
// query: the table has no twin, and the connection does not hold all new objects.
func (w *Watch) StorageID(relation *engine.Relation) string {
	t := w.Find(relation.Object)
	if t == nil || t.StorageID == "" || !w.rules.holdNew && len(w.AlsoCheck(relation)) == 0 {
		return ""
	}
	return t.StorageID
}

// ViewsToDescribe returns the views of a survey whose columns it has left out, and Reconcile needs. Naming a view's
// columns can be costly, so that is none unless a view is protected. The inventory may be nil.
func ViewsToDescribe(survey []*engine.Relation, inv *Inventory, rules ...*Rules) (views []*engine.Relation) {
	anyProtected := false
	for _, view := range survey {
		if view.Object.Kind != policy.View {
			continue
		}
		var known *Table
		if inv != nil {
			known = inv.Find(view.Object)
		}
		protected := known != nil && (known.Hold != nil || known.holdsColumns()) ||
			slices.ContainsFunc(rules, func(r *Rules) bool {
				return r != nil && r.conceals(&Table{Object: view.Object})
			})
		anyProtected = anyProtected || protected
		replaced := inv != nil && (known == nil || known.ID != view.ID)
		if len(view.Columns) == 0 && (protected || view.ID == "" || replaced) {
			views = append(views, view)
		}
	}
	wasProtected := func(t *Table) bool {
		return t.Object.Kind == policy.View && (t.Hold != nil || rules[0].conceals(t))
	}
	if anyProtected || inv != nil && slices.ContainsFunc(slices.Concat(inv.Tables, inv.Vanished), wasProtected) {
		return views
	}
	return nil
}
