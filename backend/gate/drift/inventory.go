// Package drift keeps denies and shields in force while migrations change a database.
//
// Rules go by name, so a rename or a copy would take data out from under them. An Inventory remembers each table and
// column. When the database no longer matches it, Reconcile works out what became of what, and holds for review
// whatever may now carry protected data. The package does no I/O.
package drift

import (
	"bytes"
	"encoding/gob"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// Inventory is what a database held at its last survey. Its exported fields are the stored format.
type Inventory struct {
	Tables []*Table
	// Vanished are protected tables that are gone from their names, oldest first, kept to recognise their data.
	Vanished []*Table

	byName map[name]*Table
}

// Table is a table or view.
type Table struct {
	Object    policy.Object
	ID        string
	StorageID string
	Columns   []Column
	Ancestors []policy.Object
	Hold      *Hold
}

// Column is a column of a Table.
type Column struct {
	Name, Type string
	ID         int
	Key        bool
	Hold       *Hold
}

type name struct{ schema, table string }

func nameOf(o policy.Object) name { return name{o.Schema, o.Name} }

func newInventory(tables, vanished []*Table) *Inventory {
	inv := &Inventory{Tables: tables, Vanished: vanished, byName: make(map[name]*Table, len(tables))}
	for _, t := range tables {
		inv.byName[nameOf(t.Object)] = t
	}
	return inv
}

// Decode reads what Encode wrote. It returns nil for empty input, which means that there has been no survey.
func Decode(data []byte) (*Inventory, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var stored Inventory
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&stored); err != nil {
		return nil, err
	}
	return newInventory(stored.Tables, stored.Vanished), nil
}

// Encode uses gob, which keeps names that are not UTF-8.
func (inv *Inventory) Encode() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(inv)
	return data.Bytes(), err
}

// Equal reports whether the other inventory, which may be nil, says the same.
func (inv *Inventory) Equal(other *Inventory) bool {
	same := func(a, b *Table) bool {
		return a.Object == b.Object && a.ID == b.ID && a.StorageID == b.StorageID && a.Hold == b.Hold &&
			slices.Equal(a.Columns, b.Columns) && slices.Equal(a.Ancestors, b.Ancestors)
	}
	return other != nil && slices.EqualFunc(inv.Tables, other.Tables, same) &&
		slices.Equal(inv.Vanished, other.Vanished)
}

// SchemasWithHolds returns the schemas in which something is held. The inventory may be nil.
func (inv *Inventory) SchemasWithHolds() map[string]bool {
	schemas := map[string]bool{}
	if inv != nil {
		for _, hold := range inv.Holds() {
			schemas[hold.Object.Schema] = true
		}
	}
	return schemas
}

// Find returns the table or view with the object's exact name, or nil.
func (inv *Inventory) Find(o policy.Object) *Table { return inv.byName[nameOf(o)] }

// Holds lists what waits for review.
func (inv *Inventory) Holds() (holds []policy.Hold) {
	for _, t := range inv.Tables {
		if t.Hold != nil {
			holds = append(holds, policy.Hold{Object: t.Object, Strict: t.Hold.Strict})
		}
		for _, column := range t.Columns {
			if column.Hold != nil {
				holds = append(holds, policy.Hold{Object: t.Object, Column: column.Name})
			}
		}
	}
	return holds
}

// family returns a table and those of its ancestors that are known.
func (inv *Inventory) family(t *Table) []*Table {
	family := []*Table{t}
	for _, ancestor := range t.Ancestors {
		if known := inv.Find(ancestor); known != nil {
			family = append(family, known)
		}
	}
	return family
}

func tableOf(relation *engine.Relation) *Table {
	t := &Table{Object: relation.Object, ID: relation.ID, StorageID: relation.StorageID}
	t.Ancestors = slices.Clone(relation.Ancestors)
	slices.SortFunc(t.Ancestors, compareObjects)
	for _, c := range relation.Columns {
		if !c.Pseudo {
			isKey := slices.Contains(relation.Key, c.Name)
			t.Columns = append(t.Columns, Column{Name: c.Name, Type: c.Type, ID: c.ID, Key: isKey})
		}
	}
	return t
}

func compareObjects(a, b policy.Object) int {
	if a.Schema != b.Schema {
		return strings.Compare(a.Schema, b.Schema)
	}
	return strings.Compare(a.Name, b.Name)
}

// Column finds a column by its exact name, or else by one that differs only in case.
func (t *Table) Column(name string) *Column {
	at := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if at < 0 {
		at = slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if at < 0 {
		return nil
	}
	return &t.Columns[at]
}

// hasFirmID reports whether the engine numbers columns too. Those that do never reuse or renumber a table's ID, as
// SQLite does.
func (t *Table) hasFirmID() bool { return t.ID != "" && (len(t.Columns) == 0 || t.Columns[0].ID != 0) }

func (t *Table) hasKey() bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Key })
}

// signature is equal for tables whose columns have the same names in the same order.
func (t *Table) signature() string {
	var names strings.Builder
	for _, column := range t.Columns {
		names.WriteString(strings.ToLower(column.Name) + "\x00")
	}
	return names.String()
}

// resembles reports whether some columns have at least half of the names of the original's non-key columns.
func resembles(columns []Column, original *Table) bool {
	onlyKey := !slices.ContainsFunc(original.Columns, func(c Column) bool { return !c.Key })
	other := Table{Columns: columns}
	total, shared := 0, 0
	for _, column := range original.Columns {
		if column.Key && !onlyKey {
			continue
		}
		total++
		if other.Column(column.Name) != nil {
			shared++
		}
	}
	if onlyKey { // any table has an id
		return shared == total && len(columns) == total && total > 0
	}
	return shared*2 >= total
}
