// Package policy holds objects, rules and shields, and decides. It does no I/O.
package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a type of database object.
type Kind string

// The kinds that a rule can name.
const (
	Table     Kind = "table"
	View      Kind = "view"
	Function  Kind = "function"
	Procedure Kind = "procedure"
	Trigger   Kind = "trigger"
	Role      Kind = "role"
	User      Kind = "user"
	Group     Kind = "group"
	Database  Kind = "database"
)

// Kinds lists every kind, in the order that listings use.
var Kinds = []Kind{Table, View, Function, Procedure, Trigger, Role, User, Group, Database}

// Actions returns the actions that exist for the kind; none for an unknown kind.
func (k Kind) Actions() Action {
	switch k {
	case Table:
		return Describe | Select | Insert | Update | Delete | Create | Trust
	case View:
		return Describe | Select | Create | Trust
	case Function, Procedure:
		return Describe | Execute | Create | Trust
	case Trigger:
		return Trust
	case Role, User, Group:
		return Describe | Create | Assign
	case Database:
		return Describe
	}
	return 0
}

// InSchema reports whether objects of the kind live in a schema.
func (k Kind) InSchema() bool { return k != Role && k != User && k != Group && k != Database }

// Action is one action, or a set of them.
type Action uint16

// The actions. Dropping and editing are not among them.
const (
	Describe Action = 1 << iota
	Select
	Insert
	Update
	Delete
	Execute
	Create
	Assign
	Trust
	// Override is no action, but a mark on an allow that names one object exactly. Such an allow also beats a deny of
	// that same name, and a deny on a table that the object is a partition of.
	Override
)

// Writes are the actions that change rows.
const Writes = Insert | Update | Delete

var actionNames = []string{
	"describe", "select", "insert", "update", "delete", "execute", "create", "assign", "trust", "override",
}

// Each splits a set into single actions.
func (a Action) Each() []Action {
	var each []Action
	for one := Describe; one <= Trust; one <<= 1 {
		if a&one != 0 {
			each = append(each, one)
		}
	}
	return each
}

// Names lists the actions of a set.
func (a Action) Names() []string {
	names := []string{}
	for i, name := range actionNames {
		if a&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (a Action) String() string { return strings.Join(a.Names(), ",") }

// MarshalText writes the set as String does.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (a *Action) UnmarshalText(text []byte) error {
	*a = 0
	for _, name := range strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' }) {
		one := ActionNamed(name)
		if one == 0 {
			return fmt.Errorf("unknown action %q", name)
		}
		*a |= one
	}
	return nil
}

// ActionNamed returns the action with that name, or zero.
func ActionNamed(name string) Action {
	if i := slices.Index(actionNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Case is how an engine compares a name.
type Case uint8

// The case rules.
const (
	CaseExact   Case = iota // PostgreSQL; MySQL's tables on Linux
	CaseASCII               // SQLite: only A to Z fold
	CaseUnicode             // most SQL Server collations; MySQL's routines
)

// Fold rewrites a name so that names which the engine takes as one are equal.
func (c Case) Fold(name string) string {
	switch c {
	case CaseASCII:
		return strings.Map(func(r rune) rune {
			if 'A' <= r && r <= 'Z' {
				return r + 'a' - 'A'
			}
			return r
		}, name)
	case CaseUnicode:
		return strings.ToLower(name)
	case CaseExact:
	}
	return name
}

// doubtful is the looser comparison that denies and shields use. An engine that ignores case at all may treat more
// names as equal than we know of.
func (c Case) doubtful() Case {
	if c == CaseExact {
		return CaseExact
	}
	return CaseUnicode
}

// Reserve says how exactly an allow must name a system object.
type Reserve uint8

// The levels, from the least restricted.
const (
	Ordinary Reserve = iota
	// SystemSchema needs an allow whose schema has no wildcard. It is for what only describes structure.
	SystemSchema
	// SystemObject needs an allow with no wildcard at all. It is for system tables in the user's own schema.
	SystemObject
	// SystemData needs an allow with no wildcard at all, and trust. It is for each system object that is not known
	// to describe only structure: it may hold values from tables, other people's statements or credentials.
	SystemData
)

// Object is something in a database, named exactly as in its catalogue.
type Object struct {
	Kind    Kind    `json:"type"`
	Schema  string  `json:"schema,omitempty"`
	Name    string  `json:"name"`
	Case    Case    `json:"-"`
	Reserve Reserve `json:"-"`
	// AnyHost marks a MySQL account that the server calls Name@%. A deny of that name matches too.
	AnyHost bool `json:"-"`
}

// Is reports whether the engine takes a schema and name for the object's own.
func (o Object) Is(schema, name string) bool {
	return o.Case.Fold(o.Schema) == o.Case.Fold(schema) && o.Case.Fold(o.Name) == o.Case.Fold(name)
}

// IsRelation reports whether the object is a table or view.
func (o Object) IsRelation() bool { return o.Kind == Table || o.Kind == View }

func (o Object) String() string {
	if o.Schema == "" {
		return o.Name
	}
	return o.Schema + "." + o.Name
}
