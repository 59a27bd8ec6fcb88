package console

import (
	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
)

// Catalogue is every object, as the rules leave it. There may be tens of thousands, so each is only a name and the
// number of its state.
type Catalogue struct {
	Folders []Folder    `json:"folders"`
	States  []NodeState `json:"states"`
}

// Folder is the objects of one type in one schema.
type Folder struct {
	Type   policy.Kind `json:"type"`
	Schema string      `json:"schema"`
	Names  []string    `json:"names"`
	States []int       `json:"states"` // for each name, an index into the catalogue's
}

// NodeState is what an object's padlock shows.
type NodeState struct {
	Actions  []string `json:"actions"` // those that are allowed
	Denied   bool     `json:"denied"`
	Own      bool     `json:"own"` // the deciding rule names this very object
	Shielded bool     `json:"shielded"`
	System   bool     `json:"system"`
	Held     bool     `json:"held"`
	// NeedsTrust marks a system object that may hold data from other tables.
	NeedsTrust bool `json:"needsTrust"`
}

// Tree lists the whole catalogue as the rules leave it for a role.
func (a *API) Tree(connection, role string) (Catalogue, error) {
	stores, err := a.shown()
	if err != nil {
		return Catalogue{}, err
	}
	nodes, err := stores.Tree(a.user.SearchContext("tree"), connection, role)
	return catalogueOf(nodes), err
}

// catalogueOf relies on the nodes being in order of schema and kind.
func catalogueOf(nodes []admin.Node) Catalogue {
	catalogue := Catalogue{Folders: []Folder{}, States: []NodeState{}}
	numbers := map[admin.Node]int{}
	var folder *Folder
	for _, n := range nodes {
		if folder == nil || folder.Type != n.Kind || folder.Schema != n.Schema {
			catalogue.Folders = append(catalogue.Folders, Folder{Type: n.Kind, Schema: n.Schema})
			folder = &catalogue.Folders[len(catalogue.Folders)-1]
		}
		folder.Names = append(folder.Names, n.Name)
		n.Object = policy.Object{Reserve: n.Reserve} // what remains is its state
		number, known := numbers[n]
		if !known {
			number = len(numbers)
			numbers[n] = number
			catalogue.States = append(catalogue.States, NodeState{
				Actions: n.Allowed.Names(), Denied: n.Denied != 0, Own: n.Own,
				Shielded: n.Shielded, Held: n.Held,
				System: n.Reserve != policy.Ordinary, NeedsTrust: n.Reserve == policy.SystemData,
			})
		}
		folder.States = append(folder.States, number)
	}
	return catalogue
}

// Inspection is what the page shows of one node.
type Inspection struct {
	Decisions []Decision      `json:"decisions"`
	Columns   []Column        `json:"columns"`
	Filters   []policy.Shield `json:"filters"`
	Blockers  []Reached       `json:"blockers"`
	// Grantable says that GrantBlockers would allow some of the blockers.
	Grantable bool `json:"grantable"`
	// Problem says why the rest is empty. It is no error, so that the tree can keep it as the node's state.
	Problem *Problem `json:"problem,omitempty"`
}

// Decision is the answer for one action.
type Decision struct {
	Action  string `json:"action"`
	Allowed bool   `json:"allowed"`
	Rule    string `json:"rule"` // empty when none matches
	Own     bool   `json:"own"`
}

// Column is a column with its shields.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Treatment is the one that wins, which may be inherited. It is empty for none.
	Treatment policy.Treatment `json:"treatment"`
	// Own is the role's own shield on this very column, and Inherited says that another one applies too.
	Own       *policy.Shield `json:"own,omitempty"`
	Inherited bool           `json:"inherited"`
	Held      bool           `json:"held"`
}

func decisionOf(d admin.ActionDecision) Decision {
	decision := Decision{Action: d.Action.String(), Allowed: d.Allowed, Own: d.Own}
	if d.Rule != nil {
		decision.Rule = d.Rule.String()
	}
	return decision
}

func columnOf(c admin.ColumnNode, role string) Column {
	column := Column{Name: c.Name, Type: c.Type}
	for _, shield := range c.Own {
		if shield.Role == role {
			column.Own = column.Own.Stricter(&shield)
		} else {
			column.Inherited = true
		}
	}
	if c.Shield != nil {
		column.Treatment, column.Held = c.Shield.Treatment, c.Shield.Held
		column.Inherited = column.Inherited || column.Own == nil || column.Own.Treatment != column.Treatment
	}
	return column
}

func reachedOfPart(part admin.Part) Reached {
	reached := reachedOf(part.Object)
	reached.Shields = part.Shields
	return reached
}

// Inspect returns a node's decisions, columns and shields, and what blocks it.
func (a *API) Inspect(connection, role string, target Target) Inspection {
	var decisions []admin.ActionDecision
	var detail admin.Detail
	stores, err := a.shown()
	if err == nil {
		decisions, err = stores.Decisions(a.user.Context(), connection, role, target.object())
	}
	if err == nil {
		detail, err = stores.Inspect(a.user.Context(), connection, role, target.object())
	}
	return Inspection{
		Decisions: each(decisions, decisionOf),
		Columns:   each(detail.Columns, func(c admin.ColumnNode) Column { return columnOf(c, role) }),
		Filters:   listed(detail.Filters),
		Blockers:  each(detail.BlockedBy, reachedOfPart),
		Grantable: len(detail.Ungranted()) > 0,
		Problem:   problemOf(err),
	}
}

// Matching is what a rule's patterns take in.
type Matching struct {
	Count int      `json:"count"`
	First []string `json:"first"`
}

// Matches is for a rule that is being typed.
func (a *API) Matches(rule Rule) (Matching, error) {
	const listedMatches = 100
	stores, err := a.shown()
	if err != nil {
		return Matching{}, err
	}
	found, err := stores.Matches(a.user.SearchContext("matching"), rule.policy(), listedMatches)
	return Matching{Count: found.Total, First: each(found.Objects, policy.Object.String)}, err
}

// CheckVerdict is whether a client could run a statement.
type CheckVerdict struct {
	Objects []Reached `json:"objects"`
	Refusal *Problem  `json:"refusal,omitempty"` // what the client would be told
}

// Check does not run the statement.
func (a *API) Check(connection, role, sql string) (CheckVerdict, error) {
	stores, err := a.shown()
	if err != nil {
		return CheckVerdict{}, err
	}
	verdict, err := stores.Check(a.user.Context(), connection, policy.ParseRoles(role), sql)
	checked := CheckVerdict{Objects: each(verdict.Parts, reachedOfPart)}
	if !verdict.Allowed {
		checked.Refusal = &Problem{Code: string(verdict.Code), Message: Sentence{English: verdict.Message}}
	}
	return checked, err
}

// Preview is a table's first rows as a client would get them.
type Preview struct {
	Columns []string    `json:"columns"`
	Rows    [][]*string `json:"rows" ts_type:"(string | null)[][]"`
	Masked  []string    `json:"masked"`
}

// Preview reads through the gate, and so is on the record.
func (a *API) Preview(connection, role, schema, table string) (Preview, error) {
	stores, err := a.shown()
	if err != nil {
		return Preview{}, err
	}
	rows, err := stores.Preview(a.user.Context(), connection, role, schema, table)
	return Preview{Columns: listed(rows.Columns), Rows: listed(rows.Rows), Masked: listed(rows.Masked)}, err
}

// Scan suggests shields, and changes nothing. Its result holds no value from the database.
func (a *API) Scan(connection, role string) (admin.ScanResult, error) {
	stores, err := a.shown()
	if err != nil {
		return admin.ScanResult{}, err
	}
	return stores.Scan(a.user.SearchContext("scan"), connection, role)
}
