package admin

import (
	"context"
	"maps"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/storage"
)

// RuleImport is what importing a file would do. Each connection in the file gets exactly the file's rules and
// shields, and the others are left alone.
type RuleImport struct {
	// Lines are the diff, connection by connection. It is empty when the import would change nothing.
	Lines    []DiffLine   `json:"lines"`
	Warnings []fault.Text `json:"-"`

	connections []string
	basis       string
	save        []Entry
	remove      []int64
}

// DiffLine is an entry that comes or goes. An edit is one of each.
type DiffLine struct {
	Connection string `json:"connection"`
	Added      bool   `json:"added"`
	Text       string `json:"text"`
}

// PlanRuleImport reads a rule file, and changes nothing.
func (a *Admin) PlanRuleImport(ctx context.Context, text []byte) (*RuleImport, error) {
	file, err := parseRuleFile(text)
	if err != nil {
		return nil, err
	}
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	plan := &RuleImport{Lines: []DiffLine{}, connections: slices.Sorted(maps.Keys(file.Connections))}
	plan.basis = plan.fingerprint(snapshot)
	checker := a.newRuleChecker(snapshot)
	saved := indexEntries(snapshot)
	for _, name := range plan.connections {
		wanted, err := a.entriesFor(snapshot, name, file.Connections[name])
		if err != nil {
			return nil, err
		}
		for _, entry := range wanted {
			if !entry.givesTrust() {
				continue
			}
			old, found := saved.byParts[entry.Parts()]
			if pinned := len(entry.Rule.Digests) > 0; !pinned && found {
				entry.Rule.Digests = old.Rule.Digests
			} else if !pinned {
				checker.pin(ctx, entry.Rule)
			} else if !found {
				checker.explainTrust(entry.Rule)
			}
		}
		plan.compare(entriesOf(snapshot.RulesOf(name)), wanted)
	}
	checker.review(ctx, plan.save)
	plan.Warnings = checker.warnings
	return plan, nil
}

// entriesFor checks a connection's lines, and leaves out those that repeat another.
func (a *Admin) entriesFor(
	snapshot *storage.Snapshot, connection string, lines []ruleLine,
) (entries []Entry, err error) {
	if _, err := connectionIn(snapshot, connection); err != nil {
		return nil, err
	}
	seen := map[Parts]bool{}
	for i := range lines {
		entry, err := lines[i].entry(connection)
		if err == nil {
			err = a.normalise(snapshot, entry)
		}
		if err != nil {
			return nil, atLine(lines[i].number, err)
		}
		if !seen[entry.Parts()] {
			seen[entry.Parts()], entries = true, append(entries, entry)
		}
	}
	return entries, nil
}

func (p *RuleImport) compare(saved, wanted []Entry) {
	missing := map[Parts]Entry{}
	for _, entry := range wanted {
		missing[entry.Parts()] = entry
	}
	for _, old := range saved {
		entry, stays := missing[old.Parts()]
		if stays && entry.canonical() == old.canonical() {
			delete(missing, old.Parts())
			continue
		}
		p.Lines = append(p.Lines, DiffLine{old.Parts().Connection, false, old.canonical()})
		if stays {
			*entry.id() = old.ID()
		} else {
			p.remove = append(p.remove, old.ID())
		}
	}
	for _, entry := range wanted {
		if _, changed := missing[entry.Parts()]; changed {
			p.save = append(p.save, entry)
			p.Lines = append(p.Lines, DiffLine{entry.Parts().Connection, true, entry.canonical()})
		}
	}
}

// fingerprint identifies the saved state that the diff was made against.
func (p *RuleImport) fingerprint(snapshot *storage.Snapshot) string {
	var lines []string
	for _, name := range p.connections {
		if connection := snapshot.Connection(name); connection != nil {
			lines = append(lines, connection.ID)
		}
		for _, entry := range entriesOf(snapshot.RulesOf(name)) {
			lines = append(lines, entry.describe())
		}
	}
	return engine.Digest(strings.Join(lines, "\x00"))
}

// ImportRules makes exactly the changes that the plan shows, or none.
func (a *Admin) ImportRules(ctx context.Context, plan *RuleImport) (RuleOutcome, error) {
	snapshot, err := a.store.Snapshot(ctx)
	if err != nil {
		return RuleOutcome{}, err
	}
	a.newRuleChecker(snapshot).remember(ctx, plan.save, plan.remove)
	return a.applyRules(ctx, "rule import", plan.save, plan.remove, func(c *change) error {
		if plan.fingerprint(c.Before) != plan.basis {
			return fault.New(fault.Changed, "the rules have changed since the difference was shown").
				WithHint("Import the file again.")
		}
		return nil
	})
}
