package console

import "drawbridge/backend/admin"

// Proposal is admin.Proposal for the page.
type Proposal struct {
	Role        string         `json:"role"`
	CallerRoles []string       `json:"callerRoles"`
	PassesDeny  bool           `json:"passesDeny"`
	Saved       []Rule         `json:"saved"`
	Replaced    []Rule         `json:"replaced"`
	Access      []AccessChange `json:"access"`
	NewRoles    []string       `json:"newRoles"`
	Obstacles   []Reached      `json:"obstacles"`
	Digest      string         `json:"digest"`
}

// AccessChange is admin.AccessChange for the page.
type AccessChange struct {
	Connection string   `json:"connection"`
	Target     Target   `json:"target"`
	Pattern    bool     `json:"pattern"`
	Parent     string   `json:"parent"`
	Callers    []string `json:"callers"`
	Everybody  bool     `json:"everybody"`
	Gains      []string `json:"gains"`
	Loses      []string `json:"loses"`
}

func accessChangeOf(c admin.AccessChange) AccessChange {
	return AccessChange{
		Connection: c.Connection, Target: targetOf(c.Object), Pattern: c.Pattern, Parent: c.Parent,
		Callers: c.Callers, Everybody: c.Everybody, Gains: c.Gains.Names(), Loses: c.Loses.Names(),
	}
}

// Propose works out "Allow this" for a record, and changes nothing. role may choose among the caller's roles.
func (a *API) Propose(record int64, role string) (Proposal, error) {
	stores, err := a.shown()
	if err != nil {
		return Proposal{}, err
	}
	p, err := stores.Propose(a.user.SearchContext("proposal"), record, role)
	if err != nil {
		return Proposal{}, err
	}
	return Proposal{
		Role: p.Role, CallerRoles: listed(p.CallerRoles), PassesDeny: p.PassesDeny,
		Saved: each(p.Saved, ruleOf), Replaced: each(p.Replaced, ruleOf),
		Access: each(p.Access, accessChangeOf), NewRoles: listed(p.NewRoles),
		Obstacles: each(p.Obstacles, reachedOf), Digest: p.Digest,
	}, nil
}

// Allow applies the proposal that was shown, or nothing.
func (a *API) Allow(record int64, role, digest string) ([]Sentence, error) {
	stores, err := a.writable()
	if err != nil {
		return nil, err
	}
	return warningsOf(stores.Allow(a.user.Context(), record, role, digest))
}
