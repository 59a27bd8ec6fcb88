package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"drawbridge/backend/policy"
)

// Entry is a rule or a shield: exactly one field is set. The two share one sequence of IDs.
type Entry struct {
	Rule   *policy.Rule   `json:"rule,omitempty"`
	Shield *policy.Shield `json:"shield,omitempty"`
}

// Parts are an entry's fields as the command line formats them. Entries with equal Parts do the same thing.
type Parts struct {
	Connection, Role string
	Verb             string // allow, deny, hide, mask or filter
	Kind             string // empty for a shield
	Target           string
	Detail           string // the actions, the column with its style, or the predicate
}

// entriesOf copies the rules and shields.
func entriesOf(rules []policy.Rule, shields []policy.Shield) []Entry {
	entries := make([]Entry, 0, len(rules)+len(shields))
	for _, rule := range rules {
		entries = append(entries, Entry{Rule: &rule})
	}
	for _, shield := range shields {
		entries = append(entries, Entry{Shield: &shield})
	}
	return entries
}

// ID is the number that removes the entry.
func (e Entry) ID() int64 { return *e.id() }

func (e Entry) id() *int64 {
	if e.Rule != nil {
		return &e.Rule.ID
	}
	return &e.Shield.ID
}

// Parts formats the entry's fields.
func (e Entry) Parts() Parts {
	if r := e.Rule; r != nil {
		return Parts{
			r.Connection, r.Role, string(r.Effect), string(r.Kind), FormatTarget(r.Schema, r.Name),
			strings.Join(actionWords(r), ","),
		}
	}
	s := e.Shield
	detail := quoteName(s.Column) + s.Predicate
	if s.Treatment == policy.Mask {
		detail += " --style " + string(s.Style)
	}
	return Parts{s.Connection, s.Role, string(s.Treatment), "", FormatTarget(s.Schema, s.Table), detail}
}

// Label is the operator's note on a rule.
func (e Entry) Label() string {
	if e.Rule == nil {
		return ""
	}
	return e.Rule.Label
}

// String formats the entry without its connection.
func (e Entry) String() string {
	p := e.Parts()
	text := fmt.Sprintf("%s %s %s", strings.TrimSpace(p.Verb+" "+p.Kind), p.Target, p.Detail)
	if p.Role != "" {
		text += " --role " + p.Role
	}
	if e.Label() != "" {
		text += fmt.Sprintf(" --label %q", e.Label())
	}
	return text
}

// canonical formats all that is stored of the entry but its number and connection.
func (e Entry) canonical() string {
	if e.Rule != nil && len(e.Rule.Digests) > 0 {
		return fmt.Sprintf("%s (definition %s)", e, strings.Join(e.Rule.Digests, ", "))
	}
	return e.String()
}

func (e Entry) describe() string { return fmt.Sprintf("%d: %s", e.ID(), e.canonical()) }

func (e Entry) givesTrust() bool {
	return e.Rule != nil && e.Rule.Effect == policy.Allow && e.Rule.Actions&policy.Trust != 0
}

// Entries lists one connection's rules and shields, or for an empty name every connection's, oldest first.
func (a *Admin) Entries(ctx context.Context, connection string) ([]Entry, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	rules, shields := snapshot.Rules, snapshot.Shields
	if connection != "" {
		if _, err := connectionIn(snapshot, connection); err != nil {
			return nil, err
		}
		rules, shields = snapshot.RulesOf(connection)
	}
	entries := entriesOf(rules, shields)
	slices.SortFunc(entries, func(x, y Entry) int { return cmp.Compare(x.ID(), y.ID()) })
	return entries, nil
}
