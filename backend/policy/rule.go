package policy

import (
	"strings"
)

// Effect is what a rule does to the actions it matches.
type Effect string

// The effects.
const (
	Allow Effect = "allow"
	Deny  Effect = "deny"
)

// Rule allows or denies actions on the objects that its patterns match. In a pattern, * is any run of characters.
type Rule struct {
	ID         int64  `json:"id"`
	Connection string `json:"connection"`
	Role       string `json:"role,omitempty"` // empty for everybody
	Effect     Effect `json:"effect"`
	Kind       Kind   `json:"type"`
	Schema     string `json:"schema"` // ignored for a kind that has none
	Name       string `json:"name"`
	Actions    Action `json:"actions"`
	Label      string `json:"label,omitempty"`
	// Digests are those of the definitions that were there when trust was given: one for each overload.
	Digests []string `json:"digests,omitempty"`
}

// IsExact reports whether the rule names one object, without a wildcard.
func (r *Rule) IsExact() bool { return !HasWildcard(r.Schema) && !HasWildcard(r.Name) }

func (r *Rule) isOverride() bool { return r.Effect == Allow && r.Actions&Override != 0 && r.IsExact() }

// Target formats the rule's patterns as the command line takes them.
func (r *Rule) Target() string {
	if !r.Kind.InSchema() {
		return r.Name
	}
	return r.Schema + "." + r.Name
}

func (r *Rule) String() string {
	text := string(r.Effect) + " " + string(r.Kind) + " " + r.Target() + " " + r.Actions.String()
	if r.Role != "" {
		text += " --role " + r.Role
	}
	return text
}

// Matches reports whether the rule's kind and patterns match the object, whatever the action.
func (r *Rule) Matches(o Object) bool {
	if r.Kind != o.Kind {
		return false
	}
	comparison := o.Case
	if r.Effect != Allow {
		comparison = comparison.doubtful()
	} else if o.Reserve >= SystemSchema && HasWildcard(r.Schema) || o.Reserve >= SystemObject && !r.IsExact() {
		return false
	}
	return r.covers(comparison, o.Schema, o.Name)
}

func (r *Rule) covers(c Case, schema, name string) bool {
	return Match(c.Fold(r.Name), c.Fold(name)) && (!r.Kind.InSchema() || Match(c.Fold(r.Schema), c.Fold(schema)))
}

// narrowerThan matches one rule's patterns as names against the other's: only a * can match a *.
func (r *Rule) narrowerThan(wide *Rule, c Case) bool {
	return wide.covers(c, r.Schema, r.Name) && !r.covers(c, wide.Schema, wide.Name)
}

// HasWildcard reports whether a pattern can match more than one name.
func HasWildcard(pattern string) bool { return strings.Contains(pattern, "*") }

// Match reports whether the pattern matches the whole name.
func Match(pattern, name string) bool {
	piece, pattern, wild := strings.Cut(pattern, "*")
	if !wild {
		return piece == name
	}
	name, found := strings.CutPrefix(name, piece)
	for found {
		piece, pattern, wild = strings.Cut(pattern, "*")
		if !wild {
			return strings.HasSuffix(name, piece)
		}
		_, name, found = strings.Cut(name, piece)
	}
	return false
}
