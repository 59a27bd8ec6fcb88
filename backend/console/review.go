package console

import (
	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
)

// Review is what migrations have left for the operator on one connection.
type Review struct {
	Held      []HeldObject `json:"held"`
	Unmatched []Unmatched  `json:"unmatched"`
}

// HeldObject is a table, view or column that clients do not get until it is released.
type HeldObject struct {
	Name string   `json:"name"`
	Why  Sentence `json:"why"`
	// Source is the protected table or column that it seems to come from, if any.
	Source string `json:"source"`
}

// Unmatched is a rule or shield that matches nothing.
type Unmatched struct {
	ID     int64  `json:"id"`
	Effect string `json:"effect"` // or a shield's treatment
	Name   string `json:"name"`   // of what is missing
	Role   string `json:"role"`
	// Movable says that it protects one table, view or column, which may have a new name.
	Movable bool `json:"movable"`
}

// Review surveys the database, and lists what is held and each rule that matches nothing.
func (a *API) Review(connection string) (Review, error) {
	stores, err := a.shown()
	if err != nil {
		return Review{}, err
	}
	review, err := stores.Review(a.user.SearchContext("review"), connection)
	held := each(review.Held, func(h admin.HeldObject) HeldObject {
		return HeldObject{Name: h.Name, Why: sentenceOf(h.Why), Source: h.Source}
	})
	return Review{Held: held, Unmatched: each(review.Unmatched, unmatchedOf)}, err
}

func unmatchedOf(u admin.UnmatchedEntry) Unmatched {
	namesOneRelation := u.Rule == nil || u.Rule.IsExact() && policy.Object{Kind: u.Rule.Kind}.IsRelation()
	parts := u.Parts()
	return Unmatched{
		ID: u.ID(), Effect: parts.Verb, Name: u.Name, Role: parts.Role, Movable: u.Protects && namesOneRelation,
	}
}

// Release lets a held table, view or column through.
func (a *API) Release(connection, name string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.Release(a.user.Context(), connection, name)
}

// MoveProtections gives a table or column the denies and shields of its old name, and releases it.
func (a *API) MoveProtections(connection, from, to string) ([]Sentence, error) {
	stores, err := a.writable()
	if err != nil {
		return nil, err
	}
	return warningsOf(stores.MoveProtections(a.user.Context(), connection, from, to))
}
