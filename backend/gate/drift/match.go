package drift

import "slices"

// evidence is how a surveyed table was recognised as a remembered one.
type evidence uint8

const (
	unknown evidence = iota
	// byColumns is a guess: the table has a new name, and the columns of one that is gone.
	byColumns
	byName
	byID
)

// matcher finds the remembered table that a surveyed one used to be.
type matcher struct {
	before, after *Inventory
	ids           map[string]*Table
	storage       map[string]*Table // by StorageID
	gone          map[string]*Table // by signature, the tables whose name is no longer there
	// restored says that the IDs are those of another copy of the database, as after a dump and restore.
	restored bool
}

func newMatcher(before, after *Inventory) *matcher {
	m := &matcher{before: before, after: after}
	m.ids, m.storage, m.gone = map[string]*Table{}, map[string]*Table{}, map[string]*Table{}
	for _, old := range before.Vanished {
		if old.hasFirmID() {
			m.ids[old.ID] = old
		}
	}
	renumbered := 0
	for _, old := range before.Tables {
		if old.ID != "" {
			m.ids[old.ID] = old
		}
		if old.StorageID != "" {
			m.storage[old.StorageID] = old
		}
		if now := after.Find(old.Object); now == nil {
			m.gone[old.signature()] = old
		} else if (now.ID != old.ID || storageDiffers(now, old)) && now.signature() == old.signature() {
			renumbered++
		}
	}
	m.restored = renumbered > 2 && renumbered*2 > len(before.Tables)
	return m
}

func storageDiffers(a, b *Table) bool {
	return a.StorageID != "" && b.StorageID != "" && a.StorageID != b.StorageID
}

// trustsID reports whether a table's ID alone tells which table it is.
func (m *matcher) trustsID(t *Table) bool { return t.hasFirmID() && !m.restored }

func (m *matcher) predecessor(t *Table) (*Table, evidence) {
	sameID, sameName := m.ids[t.ID], m.before.Find(t.Object)
	// Another server may have given the number to another table, so the columns must bear it out.
	if stored := m.storage[t.StorageID]; stored != nil && (sameTypes(t, stored) || resembles(t.Columns, stored)) {
		return stored, byID
	}
	switch {
	case sameID != nil && (m.trustsID(t) || sameID.signature() == t.signature()):
		return sameID, byID
	case sameName != nil && sameName.Object.Kind == t.Object.Kind && continues(t, sameName):
		return sameName, byName
	case m.trustsID(t):
		return nil, unknown
	case sameID != nil && (resembles(t.Columns, sameID) || sameTypes(t, sameID)):
		return sameID, byColumns
	case m.gone[t.signature()] != nil && len(t.Columns) > 0:
		return m.gone[t.signature()], byColumns
	}
	return nil, unknown
}

// continues reports whether a table has enough of its namesake's columns to be taken for it.
func continues(t, namesake *Table) bool {
	onlyKey := !slices.ContainsFunc(namesake.Columns, func(c Column) bool { return !c.Key })
	return resembles(t.Columns, namesake) || len(t.Columns) == 0 ||
		onlyKey && !slices.ContainsFunc(namesake.Columns, func(c Column) bool { return t.Column(c.Name) == nil })
}

func sameTypes(a, b *Table) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y Column) bool { return x.Type == y.Type })
}

// identical also compares types and keys, the last of which a copy made with CREATE TABLE AS lacks.
func identical(a, b *Table) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y Column) bool {
		return x.Name == y.Name && x.Type == y.Type && x.Key == y.Key
	})
}
