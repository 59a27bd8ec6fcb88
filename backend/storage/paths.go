// Package storage defines what Drawbridge stores: connections, rules, tokens, inventories and approval requests.
// Package sqlite implements the stores, and each user declares the interface that it needs.
package storage

import (
	"cmp"
	"os"
	"path/filepath"

	"drawbridge/backend/fault"
)

// The variables that move the stores.
const (
	DirVariable         = "DMCP_DB_DIR"
	ConnectionsVariable = "DMCP_CONNECTIONS_DB"
	PermissionsVariable = "DMCP_PERMISSIONS_DB"
	AuditVariable       = "DMCP_AUDIT_DB"
)

// Paths are the absolute paths of the three stores.
type Paths struct {
	Connections string `json:"connections"`
	Permissions string `json:"permissions"`
	Audit       string `json:"audit"`
}

// In puts all the stores in one folder.
func In(dir string) Paths {
	return Paths{
		Connections: filepath.Join(dir, "connections.db"),
		Permissions: filepath.Join(dir, "permissions.db"),
		Audit:       filepath.Join(dir, "audit.db"),
	}
}

// Locate finds the stores from the environment. It refuses a relative path, because each client starts the
// server in a folder of its own choosing.
func Locate() (Paths, error) {
	var dir string
	var paths Paths
	for variable, path := range map[string]*string{
		DirVariable:         &dir,
		ConnectionsVariable: &paths.Connections,
		PermissionsVariable: &paths.Permissions,
		AuditVariable:       &paths.Audit,
	} {
		*path = os.Getenv(variable)
		if *path != "" && !filepath.IsAbs(*path) {
			return Paths{}, fault.New(fault.Invalid, "%s must be an absolute path, not %q", variable, *path)
		}
	}
	if dir == "" && (paths.Connections == "" || paths.Permissions == "" || paths.Audit == "") {
		config, err := os.UserConfigDir()
		if err != nil || !filepath.IsAbs(config) {
			return Paths{}, fault.New(fault.Unavailable, "this user has no configuration folder").
				WithHint("Set %s to a folder for Drawbridge's files.", DirVariable).WithCause(err)
		}
		dir = filepath.Join(config, "drawbridge")
	}
	usual := In(dir)
	return Paths{
		Connections: cmp.Or(paths.Connections, usual.Connections),
		Permissions: cmp.Or(paths.Permissions, usual.Permissions),
		Audit:       cmp.Or(paths.Audit, usual.Audit),
	}, nil
}

// Dir is the folder of the audit log, which also holds what has no variable of its own.
func (p Paths) Dir() string { return filepath.Dir(p.Audit) }

// Undo is the file of before-images.
func (p Paths) Undo() string { return filepath.Join(p.Dir(), "undo.db") }

// Approvals is the file of approval requests, and of the heartbeats of approvers and servers.
func (p Paths) Approvals() string { return filepath.Join(p.Dir(), "approvals.db") }

// Holds reports whether the file is one of the stores, under any name or link.
func (p Paths) Holds(file string) bool {
	file, _ = filepath.Abs(file)
	info, _ := os.Stat(file)
	for _, path := range []string{p.Connections, p.Permissions, p.Audit, p.Undo(), p.Approvals()} {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			own, _ := os.Stat(path + suffix)
			if file == filepath.Clean(path+suffix) || os.SameFile(info, own) {
				return true
			}
		}
	}
	return false
}
