package console

import (
	"time"

	"drawbridge/backend/storage"
)

// Token is a token's settings. The token itself is kept nowhere.
type Token struct {
	Name    string    `json:"name"`
	Roles   []string  `json:"roles"`
	Expires time.Time `json:"expires,omitzero" ts_type:"string | undefined"`
	Expired bool      `json:"expired"`
}

// Tokens lists the tokens by name.
func (a *API) Tokens() ([]Token, error) {
	snapshot, err := a.snapshot()
	if err != nil {
		return nil, err
	}
	return each(snapshot.Tokens, func(t storage.Token) Token {
		return Token{Name: t.Name, Roles: listed(t.Roles), Expires: t.Expires, Expired: t.Expired(time.Now())}
	}), nil
}

// TokenDraft is a new token's form. Zero is no limit.
type TokenDraft struct {
	Name    string   `json:"name"`
	Roles   []string `json:"roles"`
	Days    int      `json:"days"`
	MaxRows int      `json:"maxRows"`
}

// AddToken returns the only copy of a new token.
func (a *API) AddToken(draft TokenDraft) (string, error) {
	stores, err := a.writable()
	if err != nil {
		return "", err
	}
	token := storage.Token{Name: draft.Name, Roles: draft.Roles, MaxRows: draft.MaxRows}
	if draft.Days != 0 {
		token.Expires = time.Now().AddDate(0, 0, draft.Days)
	}
	return stores.AddToken(a.user.Context(), token)
}

// RevokeToken shuts a token out.
func (a *API) RevokeToken(name string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.RevokeToken(a.user.Context(), name)
}
