package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
	"drawbridge/backend/policy/pii"
	"drawbridge/backend/storage"
)

// A scan reads this many rows of each table, this much of each value, and waits this long for them.
const (
	ScanRows  = 100
	scanWidth = 4096
	scanWait  = 5 * time.Second
)

// Suggestion is a shield that a scan proposes.
type Suggestion struct {
	Shield policy.Shield `json:"shield"`
	Kind   pii.Kind      `json:"kind"`
	// ByName says that the column's name points to the kind. Matched of the Sampled values have its shape.
	ByName  bool `json:"by_name"`
	Matched int  `json:"matched"`
	Sampled int  `json:"sampled"`
}

// ScanResult holds no value from the database.
type ScanResult struct {
	Suggestions []Suggestion `json:"suggestions"`
	Tables      int          `json:"tables"`
	// Unread are the tables whose rows could not be sampled. Only their columns' names were judged.
	Unread []string `json:"unread"`
}

// Scan looks for personal data and secrets in every table, granted or not, and suggests a shield for each
// column that has none for the role. It changes nothing, and keeps no sampled value.
func (a *Admin) Scan(ctx context.Context, connection, role string) (ScanResult, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return ScanResult{}, err
	}
	rules, shields := snapshot.RulesOf(connection) // the role may be new, and so have no policy yet
	s := scanner{
		admin: a, role: role, rules: policy.Compile(rules, shields, policy.ParseRoles(role)),
		result: ScanResult{Suggestions: []Suggestion{}, Unread: []string{}},
	}
	if s.connection, err = connectionIn(snapshot, connection); err != nil {
		return ScanResult{}, err
	}
	record := a.operatorRecord("scan", s.connection.Name)
	started := time.Now()
	record.ConnectionID = s.connection.ID
	if err = s.run(ctx); err != nil {
		record.Outcome = string(fault.From(err).Code)
	}
	record.Role = role
	record.DurationMS = float64(time.Since(started).Milliseconds())
	record.Detail = fmt.Sprintf("tables: %d, suggestions: %d", s.result.Tables, len(s.result.Suggestions))
	return s.result, errors.Join(err, a.audit.Append(context.WithoutCancel(ctx), record))
}

// AcceptSuggestions saves their shields, all or none.
func (a *Admin) AcceptSuggestions(ctx context.Context, suggestions []Suggestion) (RuleOutcome, error) {
	changes := RuleChanges{Seen: true}
	for _, suggestion := range suggestions {
		changes.Shields = append(changes.Shields, suggestion.Shield)
	}
	return a.ChangeRules(ctx, changes)
}

type scanner struct {
	admin      *Admin
	connection *storage.Connection
	role       string
	rules      *policy.Set
	result     ScanResult
}

func (s *scanner) run(ctx context.Context) error {
	var tables []engine.Entry
	err := s.admin.withCatalogue(ctx, s.connection, func(ctx context.Context, c *catalogue) (err error) {
		tables, err = c.session.Objects(ctx, policy.Table, nil)
		return err
	})
	if err != nil {
		return err
	}
	slices.SortFunc(tables, func(a, b engine.Entry) int {
		return strings.Compare(a.Object.String(), b.Object.String())
	})
	for _, table := range tables {
		if err := s.table(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) table(ctx context.Context, table engine.Entry) error {
	columns, err := s.sample(ctx, table)
	if errors.Is(err, engine.ErrStale) {
		columns, err = s.sample(ctx, table)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case fault.Is(err, fault.Unavailable):
		return err
	case err != nil: // its text is not kept, as a database's message can quote a value
		s.result.Unread = append(s.result.Unread, table.Object.String())
	}
	s.result.Tables++
	for _, column := range columns {
		if evidence, found := pii.Judge(column.Column); found {
			shield := policy.Shield{
				Connection: s.connection.Name, Role: s.role, Schema: table.Object.Schema, Table: table.Object.Name,
				Column: column.Name,
			}
			shield.Treatment, shield.Style = treatmentFor(evidence.Kind, column.inKey)
			s.result.Suggestions = append(s.result.Suggestions,
				Suggestion{shield, evidence.Kind, evidence.ByName, evidence.Matched, len(column.Sample)})
		}
	}
	return nil
}

// treatmentFor keeps what is of use in each kind: people are joined by e-mail and by key, and told apart by the
// last digits of an account.
func treatmentFor(kind pii.Kind, inKey bool) (policy.Treatment, policy.Style) {
	switch {
	case kind == pii.PasswordHash || kind == pii.Token:
		return policy.Hide, ""
	case kind == pii.Email || inKey:
		return policy.Mask, policy.Hash
	case kind == pii.Card || kind == pii.IBAN:
		return policy.Mask, policy.Last4
	}
	return policy.Mask, policy.Redact
}

type sampledColumn struct {
	pii.Column
	inKey bool
}

// sample takes a session for each table, so that no lock is held for long. When only the rows cannot be read, it
// returns the columns beside the error.
func (s *scanner) sample(ctx context.Context, table engine.Entry) (columns []sampledColumn, err error) {
	ctx, cancel := context.WithTimeout(ctx, scanWait)
	defer cancel()
	err = s.admin.withCatalogue(ctx, s.connection, func(ctx context.Context, c *catalogue) error {
		relation, err := guard.Lookup(ctx, c.session, guard.NameOf(table.Object))
		if err != nil || relation == nil {
			return err
		}
		inherited, err := columnsOf(ctx, c.session, table.Ancestors)
		if err != nil {
			return err
		}
		var list []string
		for _, column := range relation.Columns {
			if !slices.Contains(inherited, column.Name) && s.isCandidate(relation, &column) {
				columns = append(columns, sampledColumn{
					pii.Column{Table: table.Object.Name, Name: column.Name}, slices.Contains(relation.Key, column.Name),
				})
				list = append(list, c.dialect.Quote(column.Name))
			}
		}
		if len(columns) == 0 {
			return nil
		}
		query := engine.Query{
			SQL:     "SELECT " + strings.Join(list, ", ") + " FROM " + engine.Qualified(c.dialect, relation.Object),
			MaxRows: ScanRows, MaxCell: scanWidth,
		}
		rows := 0
		return c.session.Query(ctx, query, engine.EachRow(func(cells []engine.Cell) bool {
			for i, cell := range cells {
				// One id in ten passes a card's checksum, so numbers are judged by name alone.
				if cell.Kind == engine.TextCell && len(cell.Bytes) > 0 {
					columns[i].Sample = append(columns[i].Sample, bytes.Clone(cell.Bytes))
				}
			}
			rows++
			return rows < ScanRows
		}))
	})
	return columns, err
}

// columnsOf names the columns of a child's ancestors, whose shields cover it too.
func columnsOf(ctx context.Context, session engine.Session, ancestors []policy.Object) (names []string, err error) {
	if len(ancestors) == 0 {
		return nil, nil
	}
	columns, err := session.Columns(ctx, engine.ColumnFilter{Of: ancestors})
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names, err
}

// isCandidate leaves out what is shielded already, row numbers, times and flags.
func (s *scanner) isCandidate(relation *engine.Relation, column *engine.Column) bool {
	isFlag := slices.Contains([]string{"bool", "boolean", "bit", "bit(1)", "tinyint(1)"}, strings.ToLower(column.Type))
	return !isFlag && !column.Identity && column.Class != engine.TimeClass &&
		!slices.ContainsFunc(s.rules.ShieldsOn(relation.Object), func(shield *policy.Shield) bool {
			shielded := relation.Column(shield.Column)
			return shielded != nil && shielded.Name == column.Name
		})
}
