package drift

import (
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Hold says why a table or column waits for review.
type Hold struct {
	Reason Reason
	// Source and SourceColumn name the protected object that the reason refers to, if there is one.
	Source       policy.Object
	SourceColumn string
	// Strict is as in policy.Hold.
	Strict bool
}

// Reason is a cause of a hold. The values are stored.
type Reason string

// The reasons.
const (
	Renamed       Reason = "renamed"        // it is, or may be, a protected object under another name
	Detached      Reason = "detached"       // it was a partition or child of a protected table
	Refiltered    Reason = "refiltered"     // a column that its row filter reads was replaced
	Resembles     Reason = "resembles"      // it has half of a protected table's column names
	ShieldedName  Reason = "shielded_name"  // it has the name of a shielded column
	ShieldedTable Reason = "shielded_table" // it joined a table that has column shields
	Vanished      Reason = "vanished"       // it appeared after a protected object had gone
	Sensitive     Reason = "sensitive"      // scan would flag its name
	New           Reason = "new"            // the connection holds all new objects
)

// Text explains the hold to the operator.
func (h *Hold) Text() fault.Text {
	source := h.Source.String()
	if h.SourceColumn != "" {
		source += "." + h.SourceColumn
	}
	switch h.Reason {
	case Renamed:
		return fault.Textf("It may be the protected %s under a new name.", source).WithID("hold.renamed")
	case Detached:
		return fault.Textf("It was detached from the protected table %s.", source).WithID("hold.detached")
	case Refiltered:
		return fault.Textf("Its row filter reads %s, which was replaced by another column.", source).
			WithID("hold.refiltered")
	case Resembles:
		return fault.Textf("It has columns of the protected table %s.", source).WithID("hold.resembles")
	case ShieldedName:
		return fault.Textf("It has the column name of the shielded %s.", source).WithID("hold.shieldedName")
	case ShieldedTable:
		return fault.Textf("It was added to a table that has hidden or masked columns.").WithID("hold.shieldedTable")
	case Vanished:
		return fault.Textf("It appeared after the protected %s had gone.", source).WithID("hold.vanished")
	case Sensitive:
		return fault.Textf("The name %s suggests personal data or a secret.", h.SourceColumn).WithID("hold.sensitive")
	case New:
	}
	return fault.Textf("It is new, and this connection holds all new objects.").WithID("hold.new")
}

// HasSource reports whether the object seems to be its Source, or a copy of it.
func (h *Hold) HasSource() bool {
	return h.Reason == Renamed || h.Reason == Detached || h.Reason == Resembles
}

// carriesData reports whether the object is thought to be protected data itself, and not only to look like it.
func (h *Hold) carriesData() bool {
	return h != nil && (h.Reason == Renamed || h.Reason == Detached || h.Reason == Refiltered)
}
