package guard

import (
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

type noteKey struct {
	object  policy.Object
	action  policy.Action
	allowed bool
	problem string
}

func (g *Guard) note(finding Finding) {
	key := noteKey{finding.Object, finding.Action, finding.Allowed, finding.Problem}
	if g.noted[key] {
		return
	}
	if g.noted == nil {
		g.noted = map[noteKey]bool{}
	}
	g.noted[key] = true
	g.Reach = append(g.Reach, finding)
}

func (g *Guard) fail(err *fault.Error) {
	if g.failure == nil {
		g.failure = err
	}
}

// mostUngranted is how many names one denial lists.
const mostUngranted = 10

// admit records a decision, and refuses the call if it denies.
func (g *Guard) admit(finding Finding, name engine.Name, from origin) {
	if finding.Via = from.via; finding.Held {
		finding.Problem = Held
	}
	g.note(finding)
	ungranted := Ungranted{finding.Object.Kind, name, finding.Action}
	if ungranted.Kind == policy.View { // which it is would show that it exists
		ungranted.Kind = policy.Table
	}
	switch {
	case finding.Allowed:
	case from.via != "":
		g.fail(fault.New(fault.Denied, "%s reaches something that no rule allows", from.written).
			WithHint("Ask the operator to grant what lies behind it. The audit log shows them what that is."))
	case len(g.Ungranted) < mostUngranted && !slices.Contains(g.Ungranted, ungranted):
		g.Ungranted = append(g.Ungranted, ungranted)
	}
}

// The Problems that no rule can mend.
const (
	Missing = "it does not exist"
	Held    = "it is held for review"
)

func (g *Guard) missing(kind policy.Kind, name engine.Name, action policy.Action, from origin) {
	object := policy.Object{Kind: kind, Schema: name.Schema, Name: name.Object}
	g.admit(Finding{Object: object, Action: action, Problem: Missing}, name, from)
}

// obstruct refuses the call for something that no ordinary rule can allow. problem is for the operator.
func (g *Guard) obstruct(object policy.Object, action policy.Action, problem string, from origin, err *fault.Error) {
	g.note(Finding{Object: object, Action: action, Via: from.via, Problem: problem})
	g.fail(err)
}

// verdict ranks the outcomes of a walk. An ungranted name comes first, so that nothing behind it shows.
func (g *Guard) verdict(err error) error {
	if !g.rules.AllowsAnything() {
		return NoRules(g.rules)
	}
	if len(g.Ungranted) > 0 {
		wanted := make([]string, len(g.Ungranted))
		for i, ungranted := range g.Ungranted {
			wanted[i] = ungranted.Action.String() + " on " + ungranted.Name.String()
		}
		return fault.New(fault.Denied, "no rule allows %s, or there is no such object", strings.Join(wanted, ", ")).
			WithHint("read-catalogue shows what is granted. For more, ask the operator.")
	}
	if g.failure != nil {
		return g.failure
	}
	return err
}

func (g *Guard) refused() bool { return g.verdict(nil) != nil }

// NoRules is the answer to a caller whose rules allow nothing.
func NoRules(rules *policy.Set) error {
	if role := rules.UnknownRole(); role != "" {
		return fault.New(fault.Denied, "no rule names the role %q, so this caller reaches nothing", role).
			WithHint("Ask the operator to check the role's spelling, or to save a rule for it.")
	}
	return fault.New(fault.Denied, "this connection has no rule that allows anything").
		WithHint("Ask the operator to grant access, in the window or with `drawbridge rule allow`.")
}
