package storage

import "cmp"

// Connection is a database as the operator set it up. It holds no secret.
type Connection struct {
	// ID is random and never reused. It names the connection's secrets.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Revision grows with every change, the password's included.
	Revision int64 `json:"revision"`

	Engine   string            `json:"engine"` // postgres, mysql, mssql or sqlite
	Host     string            `json:"host,omitempty"`
	Port     int               `json:"port,omitempty"`
	Instance string            `json:"instance,omitempty"`
	Database string            `json:"database,omitempty"` // for SQLite, the file's absolute path
	User     string            `json:"user,omitempty"`
	Options  map[string]string `json:"options,omitempty"`
	Auth     Auth              `json:"auth"`
	TLS      TLS               `json:"tls"`
	SSH      *SSH              `json:"ssh,omitempty"`

	Description string `json:"description,omitempty"`
	Colour      string `json:"colour,omitempty"`
	Tag         string `json:"tag,omitempty"`

	Limits Limits `json:"limits"`
	// NoUndo keeps no before-images.
	NoUndo bool `json:"no_undo,omitempty"`
	// ClientApproval lets the client's own user approve writes.
	ClientApproval bool `json:"client_approval,omitempty"`
	// HoldNewObjects holds every table, view and column that appears outside Drawbridge until it is reviewed.
	HoldNewObjects bool `json:"hold_new_objects,omitempty"`
	// HashSQL records a hash in place of each statement.
	HashSQL bool `json:"hash_sql,omitempty"`
	// ScrubText replaces personal-data patterns inside the text of replies.
	ScrubText bool `json:"scrub_text,omitempty"`
}

// Auth says where a password comes from. At most one field is set.
type Auth struct {
	Stored     string `json:"stored,omitempty"` // "keyring" or "vault"
	Env        string `json:"env,omitempty"`
	Command    string `json:"command,omitempty"`
	Integrated bool   `json:"integrated,omitempty"`
}

// TLS says how traffic to the server is protected.
type TLS struct {
	// Mode is verify-full, verify-ca, require, prefer or disable. Empty is verify-full, but prefer on loopback.
	Mode     string `json:"mode,omitempty"`
	CAFile   string `json:"ca_file,omitempty"`
	CertFile string `json:"cert_file,omitempty"`
	KeyFile  string `json:"key_file,omitempty"`
}

// SSH is a tunnel to the database.
type SSH struct {
	Target     string   `json:"target"`          // user@host:port
	Jumps      []string `json:"jumps,omitempty"` // likewise, first hop first
	KeyFile    string   `json:"key_file,omitempty"`
	KnownHosts string   `json:"known_hosts,omitempty"`
	Auth       Auth     `json:"auth"` // the password, or the key's passphrase
}

// Limits bound a connection's calls. Zero stands for the default.
type Limits struct {
	MaxRows           int `json:"max_rows,omitempty"`
	MaxBytes          int `json:"max_bytes,omitempty"`
	TimeoutSeconds    int `json:"timeout_seconds,omitempty"`
	ApprovalThreshold int `json:"approval_threshold,omitempty"`
}

// DefaultLimits apply where the operator set none.
var DefaultLimits = Limits{MaxRows: 1000, MaxBytes: 256 << 10, TimeoutSeconds: 30, ApprovalThreshold: 100}

// OrDefaults fills in what is not set.
func (l Limits) OrDefaults() Limits {
	return Limits{
		MaxRows:           cmp.Or(l.MaxRows, DefaultLimits.MaxRows),
		MaxBytes:          cmp.Or(l.MaxBytes, DefaultLimits.MaxBytes),
		TimeoutSeconds:    cmp.Or(l.TimeoutSeconds, DefaultLimits.TimeoutSeconds),
		ApprovalThreshold: cmp.Or(l.ApprovalThreshold, DefaultLimits.ApprovalThreshold),
	}
}
