package approval

import (
	"encoding/json"
	"io"
	"net"
	"path/filepath"
	"slices"
	"time"
)

// Client is an MCP client that is attached to some server process.
type Client struct {
	Name      string    `json:"name"` // as it calls itself
	Version   string    `json:"version,omitempty"`
	Identity  string    `json:"identity"`
	Role      string    `json:"role,omitempty"`
	Transport string    `json:"transport"`
	Since     time.Time `json:"since"`
	LastSeen  time.Time `json:"last_seen"`
	Calls     int64     `json:"calls"`
}

func servers(dir string) board { return board(filepath.Join(dir, "servers")) }

// Announce lets Clients, in any process of this user, see a server's clients until the result is closed.
func Announce(dir string, clients func() []Client) (io.Closer, error) {
	listener, err := servers(dir).post()
	if err != nil {
		return nil, err
	}
	go accept(listener, func(conn net.Conn) {
		_ = conn.SetDeadline(time.Now().Add(dialTimeout))
		_ = json.NewEncoder(conn).Encode(clients())
	})
	return listener, nil
}

// Clients lists the clients of every live server of the stores in dir, oldest first.
func Clients(dir string) []Client {
	all := []Client{}
	for _, address := range servers(dir).notices() {
		conn, err := dial(address)
		if err != nil {
			continue
		}
		var clients []Client
		_ = conn.SetDeadline(time.Now().Add(dialTimeout))
		if json.NewDecoder(conn).Decode(&clients) == nil {
			all = append(all, clients...)
		}
		_ = conn.Close()
	}
	slices.SortFunc(all, func(a, b Client) int { return a.Since.Compare(b.Since) })
	return all
}
