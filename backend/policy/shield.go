package policy

import "fmt"

// Treatment is what a shield does.
type Treatment string

// The treatments.
const (
	Hide   Treatment = "hide"
	Mask   Treatment = "mask"
	Filter Treatment = "filter"
)

// Style is how a mask replaces a value.
type Style string

// The mask styles, strictest first.
const (
	Redact Style = "redact"
	Hash   Style = "hash"
	Last4  Style = "last4"
)

// Shield hides or masks one column of a table or view, or filters its rows. Its names hold no wildcard.
type Shield struct {
	ID         int64     `json:"id"` // unique among rules and shields
	Connection string    `json:"connection"`
	Role       string    `json:"role,omitempty"`
	Treatment  Treatment `json:"treatment"`
	Schema     string    `json:"schema"`
	Table      string    `json:"table"`
	Column     string    `json:"column,omitempty"`
	Style      Style     `json:"style,omitempty"`
	Predicate  string    `json:"predicate,omitempty"`
	// Held marks a shield that nobody saved: it hides a column that waits for review.
	Held bool `json:"held,omitempty"`
}

func (s *Shield) String() string {
	if s.Held {
		return fmt.Sprintf("%s.%s.%s is held for review", s.Schema, s.Table, s.Column)
	}
	text := fmt.Sprintf("%s %s.%s %s%s", s.Treatment, s.Schema, s.Table, s.Column, s.Predicate)
	if s.Treatment == Mask {
		text += " --style " + string(s.Style)
	}
	if s.Role != "" {
		text += " --role " + s.Role
	}
	return text
}

// Stricter returns the one treatment of a column that gives away no more than either shield. Neither of
// hash and last4 implies the other, so together they redact. The receiver may be nil.
func (s *Shield) Stricter(other *Shield) *Shield {
	switch {
	case s == nil || other.Treatment == Hide:
		return other
	case s.Treatment == Hide || s.Style == other.Style:
		return s
	}
	redacted := *s
	redacted.Style = Redact
	return &redacted
}
