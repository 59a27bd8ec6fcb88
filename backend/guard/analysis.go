package guard

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// analysis is one judgement in progress. It continues after a refusal, so that it lists every finding.
type analysis struct {
	Guard
	Decision

	failure *fault.Error
	noted   map[noteKey]bool
	visited map[visitKey]*visit
	hidden  []string
	running *TriggerRun // the trigger whose code is being walked
	// keyed says that the text binds the hash mask's key.
	keyed bool
	// shieldsColumns says that some relation so far has a hidden or masked column.
	shieldsColumns bool
	// creating is the new routine whose body is being judged.
	creating policy.Object
	// gathering says that this analysis only serves to fill hidden.
	gathering bool
}

func (g Guard) analyse() *analysis { return &analysis{Guard: g} }

// resume starts an analysis that adds to an earlier decision.
func (g Guard) resume(earlier Decision) *analysis {
	a := g.analyse()
	for _, finding := range earlier.findings {
		a.note(finding)
	}
	a.ungranted = earlier.Ungranted()
	a.masked = earlier.Masked()
	a.shielded = earlier.shielded
	a.impact = earlier.Impact()
	if !earlier.allowed {
		a.fail(fault.From(errUnauthorised))
	}
	return a
}

// conclude ends an analysis whose walk returned err, and reports its decision.
func (a *analysis) conclude(err error) (Decision, error) {
	err = a.verdict(err)
	a.allowed = err == nil
	if a.Report != nil {
		a.Report(a.Decision)
	}
	return a.Decision, err
}

type noteKey struct {
	object  policy.Object
	action  policy.Action
	allowed bool
	problem string
}

func (a *analysis) note(finding Finding) {
	key := noteKey{finding.Object, finding.Action, finding.Allowed, finding.Problem}
	if a.noted[key] {
		return
	}
	if a.noted == nil {
		a.noted = map[noteKey]bool{}
	}
	a.noted[key] = true
	a.findings = append(a.findings, finding)
}

func (a *analysis) fail(err *fault.Error) {
	if a.failure == nil {
		a.failure = err
	}
}

// maxUngranted is how many names one denial lists.
const maxUngranted = 10

// admit records a decision, and refuses the call if it denies.
func (a *analysis) admit(finding Finding, name engine.Name, from origin) {
	finding.Via = from.via
	if finding.Held {
		finding.Problem = Held
	}
	a.note(finding)
	ungranted := Ungranted{finding.Object.Kind, name, finding.Action}
	if ungranted.Kind == policy.View { // calling it a view would reveal that it exists
		ungranted.Kind = policy.Table
	}
	switch {
	case finding.Allowed:
	case from.via != "":
		a.fail(fault.New(fault.Denied, "%s reaches something that no rule allows", from.written).
			WithHint("Ask the operator to grant what lies behind it. The audit log shows them what that is."))
	case len(a.ungranted) < maxUngranted && !slices.Contains(a.ungranted, ungranted):
		a.ungranted = append(a.ungranted, ungranted)
	}
}

// The Problems that no rule can fix.
const (
	Missing = "it does not exist"
	Held    = "it is held for review"
)

func (a *analysis) missing(kind policy.Kind, name engine.Name, action policy.Action, from origin) {
	object := policy.Object{Kind: kind, Schema: name.Schema, Name: name.Object}
	a.admit(Finding{Object: object, Action: action, Problem: Missing}, name, from)
}

// refuse refuses the call for something that no ordinary rule can allow. problem is for the operator.
func (a *analysis) refuse(object policy.Object, action policy.Action, problem string, from origin, err *fault.Error) {
	a.note(Finding{Object: object, Action: action, Via: from.via, Problem: problem})
	a.fail(err)
}

// verdict picks the error that the client sees. An ungranted name comes first, because any other error could
// reveal what lies behind that name.
func (a *analysis) verdict(err error) error {
	if !a.Rules.AllowsAnything() {
		return NoRules(a.Rules)
	}
	if len(a.ungranted) > 0 {
		wanted := make([]string, len(a.ungranted))
		for i, ungranted := range a.ungranted {
			wanted[i] = ungranted.Action.String() + " on " + ungranted.Name.String()
		}
		return fault.New(fault.Denied, "no rule allows %s, or there is no such object", strings.Join(wanted, ", ")).
			WithHint("read-catalogue shows what is granted. For more, ask the operator.")
	}
	if a.failure != nil {
		return a.failure
	}
	return err
}

// NoRules is the answer to a caller whose rules allow nothing.
func NoRules(rules *policy.Set) error {
	if role := rules.UnknownRole(); role != "" {
		return fault.New(fault.Denied, "no rule names the role %q, so this caller reaches nothing", role).
			WithHint("Ask the operator to check the role's spelling, or to save a rule for it.")
	}
	return fault.New(fault.Denied, "this connection has no rule that allows anything").
		WithHint("Ask the operator to grant access, in the window or with `drawbridge rule allow`.")
}
