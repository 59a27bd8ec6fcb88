package main

import (
	"time"

	"drawbridge/backend/gate/approval"
	"drawbridge/backend/mcp"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// ServerStatus is for the status bar.
type ServerStatus struct {
	URL     string           `json:"url"` // empty while the HTTP server is off
	Clients []AttachedClient `json:"clients"`
}

// AttachedClient is a client of any process that serves these stores.
type AttachedClient struct {
	Name     string    `json:"name"`
	Identity string    `json:"identity"`
	Role     string    `json:"role"`
	Since    time.Time `json:"since" ts_type:"string"`
	Calls    int64     `json:"calls"`
}

// ServerStatus is real even while sample data is shown.
func (a *App) ServerStatus() ServerStatus {
	status := ServerStatus{Clients: each(approval.Clients(a.paths.Dir()), func(c approval.Client) AttachedClient {
		return AttachedClient{Name: c.Name, Identity: c.Identity, Role: c.Role, Since: c.Since, Calls: c.Calls}
	})}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.serving() {
		status.URL = a.server.URL()
	}
	return status
}

func (a *App) serving() bool {
	if a.server == nil {
		return false
	}
	select {
	case <-a.server.Done():
		return false
	default:
		return true
	}
}

// StartServer serves HTTP from this process. An empty address is loopback, on the first free port.
func (a *App) StartServer(listen string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.serving() {
		a.server, err = stores.Server(version, false).ListenHTTP(a.ctx, mcp.HTTPOptions{Listen: listen})
	}
	return err
}

// StopServer ends every HTTP session.
func (a *App) StopServer() {
	a.mu.Lock()
	server := a.server
	a.server = nil
	a.mu.Unlock()
	if server != nil {
		_ = server.Close() // it no longer listens, whatever this says
	}
}

// Token is a token's settings. The token itself is kept nowhere.
type Token struct {
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Expires time.Time `json:"expires,omitzero" ts_type:"string | undefined"`
	Expired bool      `json:"expired"`
}

// Tokens lists the tokens by name.
func (a *App) Tokens() ([]Token, error) {
	snapshot, err := a.snapshot()
	if err != nil {
		return nil, err
	}
	return each(snapshot.Tokens, func(t storage.Token) Token {
		return Token{Name: t.Name, Role: t.Roles.String(), Expires: t.Expires, Expired: t.Expired(time.Now())}
	}), nil
}

// TokenDraft is a new token's form. Zero is no limit.
type TokenDraft struct {
	Name    string `json:"name"`
	Role    string `json:"role"`
	Days    int    `json:"days"`
	MaxRows int    `json:"maxRows"`
}

// AddToken returns the only copy of a new token.
func (a *App) AddToken(draft TokenDraft) (string, error) {
	stores, err := a.writable()
	if err != nil {
		return "", err
	}
	token := storage.Token{Name: draft.Name, Roles: policy.ParseRoles(draft.Role), MaxRows: draft.MaxRows}
	if draft.Days != 0 {
		token.Expires = time.Now().AddDate(0, 0, draft.Days)
	}
	return stores.AddToken(a.ctx, token)
}

// RevokeToken shuts a token out.
func (a *App) RevokeToken(name string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	return stores.RevokeToken(a.ctx, name)
}
