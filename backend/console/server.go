package console

import (
	"time"

	"drawbridge/backend/mcp"
	"drawbridge/backend/server"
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
func (a *API) ServerStatus() ServerStatus {
	status := ServerStatus{Clients: []AttachedClient{}}
	stores, err := a.own()
	if err != nil {
		return status // nothing is served, and Overview says why
	}
	clients, _ := stores.AttachedClients(a.user.Context()) // the inbox logs a failure of their store
	for _, c := range clients {
		client := AttachedClient{Name: c.Name, Identity: c.Identity, Role: c.Role, Since: c.Since, Calls: c.Calls}
		status.Clients = append(status.Clients, client)
	}
	c := a.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.serving() {
		status.URL = c.server.URL()
	}
	return status
}

func (c *Console) serving() bool {
	if c.server == nil {
		return false
	}
	select {
	case <-c.server.Done():
		return false
	default:
		return true
	}
}

// StartServer serves HTTP from this process. An empty address is loopback, on the first free port.
func (a *API) StartServer(listen string) error {
	stores, err := a.writable()
	if err != nil {
		return err
	}
	c := a.console
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.serving() {
		service := &mcp.Service{Gate: stores.Gate(), Presence: stores, Version: c.version}
		c.server, err = server.Listen(service, server.Options{Listen: listen})
	}
	return err
}

// StopServer ends every HTTP session.
func (a *API) StopServer() { a.console.stopServer() }

func (c *Console) stopServer() {
	c.mu.Lock()
	running := c.server
	c.server = nil
	c.mu.Unlock()
	if running != nil {
		_ = running.Close() // it no longer listens, whatever this says
	}
}
