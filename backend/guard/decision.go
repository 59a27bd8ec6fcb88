package guard

import (
	"slices"

	"drawbridge/backend/engine"
	"drawbridge/backend/policy"
)

// Decision is the guard's answer, with its reasons. It never changes, and the zero value allows nothing.
type Decision struct {
	allowed   bool
	findings  []Finding
	ungranted []Ungranted
	masked    []string
	shielded  bool
	impact    Impact
}

// Allowed reports whether the statement may run.
func (d Decision) Allowed() bool { return d.allowed }

// Findings returns every action on every object, in the order met. After a refusal the list is still complete.
func (d Decision) Findings() []Finding { return slices.Clone(d.findings) }

// Ungranted returns the names in the client's own text that are missing or denied, which it cannot tell apart.
func (d Decision) Ungranted() []Ungranted { return slices.Clone(d.ungranted) }

// Masked returns the masked columns that the statement may read.
func (d Decision) Masked() []string { return slices.Clone(d.masked) }

// Shielded reports whether some shield applies.
func (d Decision) Shielded() bool { return d.shielded }

// Impact returns the triggers that a write fires.
func (d Decision) Impact() Impact { return Impact{slices.Clone(d.impact.Triggers), d.impact.Partial} }

// Finding is one action on one object, and the verdict on it.
type Finding struct {
	Object policy.Object
	Action policy.Action
	policy.Decision
	// Via is the view, routine, trigger or table through which it was reached.
	Via string
	// Problem says what no ordinary rule can fix. With the action Trust, it is why the code cannot be allowed.
	Problem string
	Shields []*policy.Shield
}

// Ungranted is a name that the client wrote.
type Ungranted struct {
	Kind   policy.Kind
	Name   engine.Name
	Action policy.Action
}

// Findings merges those of several decisions, each once.
func Findings(decisions ...Decision) []Finding {
	if len(decisions) == 1 {
		return decisions[0].Findings()
	}
	var merged analysis
	for _, decision := range decisions {
		for _, finding := range decision.findings {
			merged.note(finding)
		}
	}
	return merged.findings
}
