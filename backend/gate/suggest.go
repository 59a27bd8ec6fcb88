package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/guard"
	"drawbridge/backend/policy"
)

// withQueryHint explains an error of the database that only a shield causes.
func withQueryHint(decision guard.Decision, err error) error {
	known := fault.From(err)
	aboutGroupBy := strings.Contains(strings.ToUpper(known.Error()), "GROUP BY")
	if known.Code != fault.Database || !decision.Shielded() || !aboutGroupBy {
		return err
	}
	return known.WithHint(
		"A shielded table's key does not stand for its other columns. List every selected column in GROUP BY.")
}

// suggest adds a hint to an error, to help the model correct its call.
func (a *attempt) suggest(ctx context.Context, err error) error {
	known := fault.From(err)
	aboutColumn := strings.Contains(strings.ToLower(known.Error()), "column")
	if known.Code == fault.Database && known.Hint.IsZero() && aboutColumn {
		return known.WithHint("describe-table lists a table's columns.")
	}
	refusal := slices.IndexFunc(a.decisions, func(d guard.Decision) bool { return !d.Allowed() })
	if known.Code != fault.Denied || refusal < 0 {
		return err
	}
	// The names depend on what was written and what is granted alone, so they say nothing of what exists.
	var near []string
	listed := map[policy.Kind][]engine.Entry{}
	for _, ungranted := range a.decisions[refusal].Ungranted() {
		kinds := []policy.Kind{ungranted.Kind}
		if ungranted.Kind == policy.Table {
			kinds = append(kinds, policy.View)
		}
		var granted []engine.Entry
		for _, kind := range kinds {
			if _, done := listed[kind]; !done {
				listed[kind], _ = a.visible(ctx, kind) // without them the denial still stands
			}
			granted = append(granted, listed[kind]...)
		}
		granted = slices.DeleteFunc(granted, func(e engine.Entry) bool {
			return !a.rules.Decide(e.Object, ungranted.Action).Allowed
		})
		near = append(near, closest(ungranted.Name.Object, granted)...)
	}
	if len(near) == 0 {
		return err
	}
	return known.WithHint("Granted names that are close: %s.", strings.Join(slices.Compact(near), ", "))
}

func closest(written string, entries []engine.Entry) (names []string) {
	const most = 3
	written = strings.ToLower(written)
	if len(written) > longestName {
		return nil
	}
	distances := map[string]int{}
	for _, entry := range entries {
		name := strings.ToLower(entry.Object.Name)
		distance := levenshtein.ComputeDistance(written, name)
		isPart := strings.Contains(name, written) || strings.Contains(written, name)
		if distance <= min(2, len(written)/3) || isPart && min(len(name), len(written)) >= 4 {
			names = append(names, entry.Object.String())
			distances[entry.Object.String()] = distance
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return names[:min(len(names), most)]
}
