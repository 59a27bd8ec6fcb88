package drift

import (
	"cmp"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
	"drawbridge/backend/policy/pii"
)

// maxVanished bounds Inventory.Vanished, as a denied pattern may match tables that come and go daily.
const maxVanished = 1000

// Reconcile returns the inventory of a new survey. What was held stays held, and what may have come to carry
// protected data is held too. With no earlier inventory, all is taken as it is. own, unless zero, is an object that
// Drawbridge itself has just created.
func Reconcile(before *Inventory, survey []*engine.Relation, rules *Rules, own policy.Object) *Inventory {
	tables := make([]*Table, len(survey))
	for i, relation := range survey {
		tables[i] = tableOf(relation)
	}
	slices.SortFunc(tables, func(a, b *Table) int { return compareObjects(a.Object, b.Object) })
	after := newInventory(tables, nil)
	if before == nil {
		return after
	}
	r := &reconciler{matcher: newMatcher(before, after), rules: rules, pairs: map[*Table]pair{}}
	for _, t := range tables {
		old, how := r.predecessor(t)
		r.pairs[t] = pair{old: old, new: t, evidence: how}
	}
	r.findProtected()
	// A parent's hold covers its children, so parents go first.
	byDepth := slices.SortedStableFunc(slices.Values(tables), func(a, b *Table) int {
		return len(a.Ancestors) - len(b.Ancestors)
	})
	for _, t := range byDepth {
		r.judge(r.pairs[t])
		// Only a remembered table can have taken the new one's name in the meantime.
		if nameOf(t.Object) == nameOf(own) && (r.pairs[t].old == nil || !t.Hold.carriesData()) {
			t.release()
		}
	}
	return after
}

// pair is a surveyed table and the remembered one that it used to be, which is nil for a new table.
type pair struct {
	old, new *Table
	evidence evidence
}

func (p pair) moved() bool {
	return nameOf(p.old.Object) != nameOf(p.new.Object) || !slices.Equal(p.old.Ancestors, p.new.Ancestors)
}

type reconciler struct {
	*matcher
	rules *Rules
	pairs map[*Table]pair // by the surveyed table

	// protected are the remembered tables, vanished ones too, whose data is kept from somebody.
	protected []*Table
	// missing are those of them that are gone from their name, and that no ID has led to.
	missing []*Table
	// shielded has a hold for each name of a hidden, masked or held column, in lower case.
	shielded map[string]*Hold
	// vanished is the hold for any new object while a protected one is gone, or else nil.
	vanished *Hold
}

// isHeld reports whether a table or one of its ancestors is held.
func (inv *Inventory) isHeld(t *Table) bool {
	return slices.ContainsFunc(inv.family(t), func(member *Table) bool { return member.Hold != nil })
}

func (t *Table) holdsColumns() bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Hold != nil })
}

// findProtected works out which remembered tables are protected, and what became of them.
func (r *reconciler) findProtected() {
	r.shielded = map[string]*Hold{}
	for _, s := range r.rules.all.Shields() {
		if s.Column != "" {
			source := policy.Object{Kind: policy.Table, Schema: s.Schema, Name: s.Table}
			r.shielded[strings.ToLower(s.Column)] = &Hold{Reason: ShieldedName, Source: source, SourceColumn: s.Column}
		}
	}
	traced := map[*Table]bool{}
	for _, p := range r.pairs {
		traced[p.old] = traced[p.old] || p.evidence == byID
	}
	for _, old := range r.before.Vanished {
		r.keepVanished(old, traced[old])
		if r.rules.conceals(old) && r.after.Find(old.Object) == nil {
			r.protected = append(r.protected, old)
			r.missing = append(r.missing, old)
			if r.rules.namesExactly(old) {
				r.vanished = &Hold{Reason: Vanished, Source: old.Object}
			}
		}
	}
	for _, old := range r.before.Tables {
		if r.rules.conceals(old) || r.before.isHeld(old) {
			r.protected = append(r.protected, old)
		} else if !old.holdsColumns() {
			continue
		}
		r.follow(old, traced[old])
	}
	r.after.Vanished = r.after.Vanished[max(0, len(r.after.Vanished)-maxVanished):]
}

// keepVanished remembers a protected table whose name is gone. It also remembers one whose ID is gone, which may be
// in a schema that no rule names yet.
func (r *reconciler) keepVanished(old *Table, traced bool) {
	if r.rules.conceals(old) && (r.after.Find(old.Object) == nil || r.trustsID(old) && !traced) {
		r.after.Vanished = append(r.after.Vanished, old)
	}
}

// follow notes whether a protected table, and each of its protected columns, is still where it was.
func (r *reconciler) follow(old *Table, traced bool) {
	now := r.after.Find(old.Object)
	stays := now != nil && r.pairs[now].old == old
	if !stays || traced && r.pairs[now].evidence != byID {
		r.vanished = &Hold{Reason: Vanished, Source: old.Object}
	}
	if !stays && !traced {
		r.missing = append(r.missing, old)
	}
	r.keepVanished(old, traced)
	for i, column := range old.Columns {
		if column.Hold != nil && column.Hold.Reason != New && column.Hold.Reason != Vanished {
			r.shielded[strings.ToLower(column.Name)] = &Hold{
				Reason: ShieldedName, Source: old.Object, SourceColumn: column.Name,
			}
		}
		if stays && r.guards(old, column) && r.pairs[now].displaced(i) {
			r.vanished = &Hold{Reason: Vanished, Source: old.Object, SourceColumn: column.Name}
		}
	}
}

// judge sets the holds on a surveyed table and on its columns.
func (r *reconciler) judge(p pair) {
	t, namesake := p.new, r.before.Find(p.new.Object)
	if p.old != nil {
		t.Hold = p.old.Hold
		r.judgeColumns(p)
	}
	if namesake != nil && namesake != p.old && continues(t, namesake) { // the ID may have misled us
		t.Hold = cmp.Or(t.Hold, namesake.Hold)
		r.keepColumnHolds(pair{old: namesake, new: t})
	}
	if t.Hold != nil && t.Hold.Strict || r.after.isHeld(&Table{Ancestors: t.Ancestors}) {
		return
	}
	if hold := r.escaped(p); hold != nil {
		hold.Strict = true
		t.Hold = hold
		return
	}
	if t.Hold != nil && p.old != nil && p.moved() && r.rules.hasRule(t, isExactAllow) {
		strict := *t.Hold // that allow was not meant for this table
		strict.Strict = true
		t.Hold = &strict
	}
	if t.Hold != nil || !r.rules.protects {
		return
	}
	hold := r.suspect(p)
	if hold == nil || !anyRoleHas(r.rules.access(t).allowed, rowActions) {
		return
	}
	// An allow without wildcards was meant for the table that had this name before. If the name is new, the allow
	// was meant for this table.
	strict := r.rules.hasRule(t, isExactAllow) && (r.rules.holdNew || namesake != nil && hold.Reason != Sensitive)
	if strict || r.rules.hasRule(t, isWildcardAllow) {
		t.Hold = &Hold{Reason: hold.Reason, Source: hold.Source, SourceColumn: hold.SourceColumn, Strict: strict}
	}
}

// escaped returns a hold if the table is, or may be, a protected one that its denies and shields no longer name.
func (r *reconciler) escaped(p pair) *Hold {
	t := p.new
	if p.old != nil && p.moved() && (r.rules.loses(p.old, t) || p.old.Hold == nil && r.before.isHeld(p.old)) {
		if nameOf(p.old.Object) == nameOf(t.Object) {
			return &Hold{Reason: Detached, Source: r.protectingAncestor(p.old)}
		}
		return &Hold{Reason: Renamed, Source: p.old.Object}
	}
	if column := r.replacedFilterColumn(p); column != "" {
		return &Hold{Reason: Refiltered, Source: t.Object, SourceColumn: column}
	}
	if r.trustsID(t) {
		return nil
	}
	unchanged := p.evidence >= byName && !p.moved() && identical(p.old, t)
	mayBe := func(old *Table, likeness bool) bool {
		return likeness && nameOf(old.Object) != nameOf(t.Object) && old.Object.Kind == t.Object.Kind &&
			(r.rules.loses(old, t) || old.Hold != nil || old.holdsColumns())
	}
	for _, old := range r.missing {
		justGone := r.before.Find(old.Object) == old
		exactCopy := unchanged && justGone && p.evidence != byID && identical(old, t)
		relabelled := t.ID == "" && p.old == nil && justGone && sameTypes(t, old)
		if mayBe(old, exactCopy || relabelled || !unchanged && resembles(t.Columns, old)) {
			return &Hold{Reason: Renamed, Source: old.Object}
		}
	}
	if unchanged || t.ID != "" {
		return nil
	}
	// With no ID, a table that was renamed and replaced by an empty one looks like an exact copy.
	for _, old := range r.protected {
		if mayBe(old, old.Hold == nil && identical(old, t) && (p.old != nil || r.rules.hasRule(t, isExactAllow))) {
			return &Hold{Reason: Renamed, Source: old.Object}
		}
	}
	return nil
}

// protectingAncestor returns the ancestor that a deny, shield or hold names.
func (r *reconciler) protectingAncestor(t *Table) policy.Object {
	for _, ancestor := range t.Ancestors {
		alone := &Table{Object: ancestor}
		known := r.before.Find(ancestor)
		if known != nil && known.Hold != nil || r.rules.namesExactly(alone) || r.rules.hasRule(alone, isDeny) {
			return ancestor
		}
	}
	return t.Object
}

// suspect returns a hold if the table is new to those who can read it, and may carry protected data.
func (r *reconciler) suspect(p pair) *Hold {
	t := p.new
	isNew := p.old == nil || p.moved() && exceeds(r.rules.access(t).allowed, r.rules.access(p.old).allowed)
	lostKey := p.old != nil && !p.numbered() && p.old.hasKey() && !t.hasKey() // CREATE TABLE AS makes none
	// An ALTER TABLE that changes the columns may renew the storage too, and its columns are judged one by one.
	replaced := p.evidence == byName &&
		(r.trustsID(t) || !r.restored && storageDiffers(p.old, t) && identical(p.old, t))
	rebuilt := p.evidence == byColumns || replaced || lostKey
	switch {
	case !isNew && !rebuilt:
		return nil
	case r.rules.holdNew:
		return &Hold{Reason: New}
	case len(t.Ancestors) > 0 && !slices.ContainsFunc(t.Ancestors, func(o policy.Object) bool {
		return r.before.Find(o) == nil
	}):
		r.judgeColumns(pair{old: r.inheritedColumns(t), new: t}) // its parent's denies and shields cover the rest
		return nil
	}
	if hold := r.resemblance(t, t.Columns); hold != nil || !isNew {
		return hold
	}
	if t.Object.Kind == policy.View { // it stores nothing, and the guard judges the tables behind it
		if r.vanished != nil && r.vanished.Source.Kind == policy.View {
			return r.vanished
		}
		return nil
	}
	for _, column := range t.Columns {
		if hold := r.shielded[strings.ToLower(column.Name)]; hold != nil {
			return hold
		}
	}
	if r.vanished != nil {
		return r.vanished
	}
	for _, column := range t.Columns {
		if hold := sensitive(t, column); hold != nil {
			return hold
		}
	}
	return nil
}

// inheritedColumns returns a child as it would be with only its ancestors' columns.
func (r *reconciler) inheritedColumns(t *Table) *Table {
	ancestors := r.after.family(t)[1:]
	inherited := *t
	inherited.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool {
		return !slices.ContainsFunc(ancestors, func(ancestor *Table) bool { return ancestor.Column(c.Name) != nil })
	})
	return &inherited
}

// resemblance returns a hold if some of a table's columns look like those of another, protected table.
func (r *reconciler) resemblance(t *Table, columns []Column) *Hold {
	for _, original := range r.protected {
		related := nameOf(original.Object) == nameOf(t.Object) || original == r.pairs[t].old ||
			slices.Contains(t.Ancestors, original.Object) || slices.Contains(original.Ancestors, t.Object)
		comparable := t.Object.Kind == policy.Table || original.Object.Kind == policy.View
		if !related && comparable && resembles(columns, original) {
			return &Hold{Reason: Resembles, Source: original.Object}
		}
	}
	return nil
}

func sensitive(t *Table, column Column) *Hold {
	if _, found := pii.Judge(pii.Column{Table: t.Object.Name, Name: column.Name}); found {
		return &Hold{Reason: Sensitive, Source: t.Object, SourceColumn: column.Name}
	}
	return nil
}
