// Package change finds the rows that a write will touch, cascades included, and keeps their images.
// An image is a row of SQL literals, as Dialect.Literal renders them. A long value that an undo only has to compare is
// there as its digest.
package change

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// The limits of one write.
const (
	MaxRows      = 50_000  // in the table that it names
	MaxTotalRows = 250_000 // with cascades
	// Past these, a write goes ahead but cannot be undone.
	MaxUndoRows  = 50_000
	MaxUndoBytes = 64 << 20
	// SafeRowBytes is how long a row's literals may be for every server to take them in one statement.
	SafeRowBytes = 1 << 20
)

// Null is the literal of NULL.
const Null = "NULL"

// Row is one row before and after. Before is nil for an inserted row, and After for a deleted one.
type Row struct {
	Before, After []string
	// Depth is how many foreign keys led to it.
	Depth int
	// Follows says that the database changed it to follow its parent's key, and will change it back.
	Follows bool

	next       []string // what it is expected to become, as far as keys go
	unforeseen []int    // the columns that a foreign key sets to a value that next lacks
	deleted    bool
	counted    []int    // the Cascades that it is in
	followed   []string // each Join of columns whose children have been sought
}

// Table is the touched rows of one table.
type Table struct {
	Object  policy.Object
	Columns []string
	Key     []string
	Rows    []*Row

	Relation *engine.Relation // not stored
	// Actions is what the write does to the table, and Set the columns that it or a foreign key sets.
	Actions policy.Action
	Set     []string
	// Rejected says that an undo would have to write a value that the database does not take.
	Rejected bool

	effects *engine.Effects
	byKey   map[string]*Row
	linking []bool // by column: part of the key, or of one that a foreign key refers to
	// untouched marks the columns that the write cannot change.
	untouched []bool
}

// Set is all that one write touches. The first table is the one that it names.
type Set struct {
	Tables   []*Table
	Cascades []Cascade
	// Matched is how many rows the write itself chooses.
	Matched int
	// TooLarge says that images were not kept whole, and Untracked that some row's new key is not known.
	TooLarge, Untracked bool
	// TooLong says that no statement could put some row back.
	TooLong bool

	Reader
	action      policy.Action
	keepImages  bool
	rows, bytes int
	digests     [][sha256.Size]byte
	// identities tell the matched rows apart.
	identities [][]string
	// locked has the Join of each key that LockExpected locked.
	locked map[string]bool
}

// NewSet starts with the table that a write names.
func NewSet(
	ctx context.Context, reader Reader, target *engine.Relation, action policy.Action, set []string, keepImages bool,
) (*Set, error) {
	s := &Set{Reader: reader, action: action, keepImages: keepImages}
	_, err := s.table(ctx, target, action, set)
	return s, err
}

// table returns the set's table for a relation, which it adds if need be, and notes the action on it.
func (s *Set) table(
	ctx context.Context, relation *engine.Relation, action policy.Action, set []string,
) (*Table, error) {
	i := slices.IndexFunc(s.Tables, func(t *Table) bool { return t.Object == relation.Object })
	if i < 0 {
		effects, err := engine.EffectsOf(ctx, s.Session, relation)
		if err != nil {
			return nil, err
		}
		t := &Table{Object: relation.Object, Key: relation.Key, Relation: relation, effects: effects}
		t.byKey = map[string]*Row{}
		for _, column := range relation.Columns {
			t.Columns = append(t.Columns, column.Name)
			t.linking = append(t.linking, effects.Links(relation, column.Name))
		}
		changeable := t.Positions(s.changeable(t, set))
		for position, linking := range t.linking {
			untouched := s.action == policy.Update && !linking && !slices.Contains(changeable, position)
			t.untouched = append(t.untouched, untouched)
		}
		i = len(s.Tables)
		s.Tables = append(s.Tables, t)
	}
	t := s.Tables[i]
	t.Actions |= action
	for _, name := range set {
		if !slices.Contains(t.Set, name) {
			t.Set = append(t.Set, name)
		}
	}
	return t, nil
}

// changeable lists what an update of these columns may change in a table, with its triggers and foreign keys.
func (s *Set) changeable(t *Table, set []string) []string {
	columns := slices.Clone(set)
	for _, key := range t.effects.References {
		columns = append(columns, key.ChildColumns...)
	}
	for _, trigger := range t.effects.Triggers {
		if trigger.Events&policy.Update == 0 {
			continue
		}
		columns = append(columns, trigger.Sets...)
		for _, name := range t.Columns {
			if guard.Mentions(s.Dialect.Syntax(), trigger.Body, []string{name}) {
				columns = append(columns, name)
			}
		}
	}
	return columns
}

// Effects returns what a write to the table sets off.
func (t *Table) Effects() *engine.Effects { return t.effects }

// Rows returns how many rows the write changes, with those that its foreign keys lead to.
func (s *Set) Rows() int { return s.rows }

// Bytes estimates the size of the images of so many rows.
func (s *Set) Bytes(rows int) int { return s.bytes + rows*len(s.Tables[0].Columns)*longestKept/2 }

// overlaps reports whether two lists name a column in common.
func (t *Table) overlaps(these, those []string) bool {
	positions := t.Positions(those)
	return slices.ContainsFunc(t.Positions(these), func(at int) bool { return slices.Contains(positions, at) })
}

// Positions returns where the named columns are in an image.
func (t *Table) Positions(names []string) []int {
	positions := make([]int, len(names))
	for i, name := range names {
		inAnyCase := func(other string) bool { return strings.EqualFold(other, name) }
		if positions[i] = slices.Index(t.Columns, name); positions[i] < 0 {
			positions[i] = slices.IndexFunc(t.Columns, inAnyCase)
		}
	}
	return positions
}

// Pick returns some columns of an image.
func Pick(image []string, positions []int) []string {
	picked := make([]string, len(positions))
	for i, position := range positions {
		picked[i] = image[position]
	}
	return picked
}

// Join makes a map key of literals.
func Join(literals []string) string { return strings.Join(literals, "\x00") }

// twins counts the equal rows of a table without a key that one query has given.
type twins map[[sha256.Size]byte]int

// add takes in a row as it is now. It returns the same Row when two paths lead to it.
func (s *Set) add(t *Table, image []string, depth int, seen twins) (*Row, error) {
	whole := t.Object.String() + "\x00" + Join(image)
	key, digest := Join(Pick(image, t.Positions(t.Key))), sha256.Sum256([]byte(whole))
	if len(t.Key) == 0 { // a foreign key takes all of them or none
		seen[digest]++
		key = string(digest[:]) + strconv.Itoa(seen[digest])
	}
	if row := cmp.Or(t.byKey[key], s.deletedAsRelative(t, key)); row != nil {
		return row, nil
	}
	if s.rows++; s.rows > MaxTotalRows {
		return nil, fault.New(fault.Refused, "with its cascades, this write touches more than %d rows", MaxTotalRows).
			WithHint("Split it into smaller writes.")
	}
	s.digests = append(s.digests, digest)
	for i := range image {
		if t.untouched[i] {
			image[i] = Shorten(image[i])
		}
		s.bytes += len(image[i]) + 1
	}
	s.TooLarge = s.rows > MaxUndoRows || s.bytes > MaxUndoBytes
	if s.TooLarge || !s.keepImages {
		for i := range image {
			if !t.linking[i] {
				image[i] = ""
			}
		}
	}
	row := &Row{Before: image, Depth: depth, next: image}
	t.Rows, t.byKey[key] = append(t.Rows, row), row
	return row, nil
}

// deletedAsRelative finds a row that was deleted under another name: its partition's, or its partitioned table's.
func (s *Set) deletedAsRelative(t *Table, key string) *Row {
	for _, other := range s.Tables {
		if !related(t.Relation, other.Relation) || !slices.Equal(t.Key, other.Key) {
			continue
		}
		if row := other.byKey[key]; row != nil && row.deleted {
			return row
		}
	}
	return nil
}

// related reports whether one table is a partition or an inheritance child of the other.
func related(a, b *engine.Relation) bool {
	return slices.Contains(a.Ancestors, b.Object) || slices.Contains(b.Ancestors, a.Object)
}

// Fingerprint stands for the touched rows and their values, in any order.
func (s *Set) Fingerprint() string {
	slices.SortFunc(s.digests, func(a, b [sha256.Size]byte) int { return bytes.Compare(a[:], b[:]) })
	hash := sha256.New()
	for _, digest := range s.digests {
		hash.Write(digest[:])
	}
	return string(hash.Sum(nil))
}

// Keys returns the keys of the table's rows as they are before the write.
func (t *Table) Keys() [][]string { return t.keys(func(row *Row) []string { return row.Before }) }

// NextKeys returns the keys that the rows which remain will have.
func (t *Table) NextKeys() [][]string {
	return t.keys(func(row *Row) []string {
		if row.deleted {
			return nil
		}
		return row.next
	})
}

func (t *Table) keys(image func(*Row) []string) (keys [][]string) {
	positions := t.Positions(t.Key)
	for _, row := range t.Rows {
		if literals := image(row); literals != nil {
			keys = append(keys, Pick(literals, positions))
		}
	}
	return keys
}
