package storage

var connectionsMigrations = []string{`
	CREATE TABLE connections (
		id       TEXT PRIMARY KEY,
		name     TEXT NOT NULL UNIQUE COLLATE NOCASE,
		settings TEXT NOT NULL
	) STRICT`,
}

// Rules name their connection by its ID. The two files cannot commit as one, and this way a rule that
// outlives its connection applies to nothing.
var permissionsMigrations = []string{`
	CREATE TABLE rules (
		id          INTEGER PRIMARY KEY AUTOINCREMENT,
		connection  TEXT NOT NULL,
		role        TEXT NOT NULL,
		effect      TEXT NOT NULL, -- allow or deny; for a shield, hide, mask or filter
		schema_name TEXT NOT NULL,
		name        TEXT NOT NULL,
		type        TEXT NOT NULL DEFAULT '',
		actions     TEXT NOT NULL DEFAULT '',
		label       TEXT NOT NULL DEFAULT '',
		digests     TEXT NOT NULL DEFAULT '',
		column_name TEXT NOT NULL DEFAULT '',
		style       TEXT NOT NULL DEFAULT '',
		predicate   TEXT NOT NULL DEFAULT ''
	) STRICT;
	CREATE TABLE tokens (
		name     TEXT PRIMARY KEY,
		sha256   TEXT NOT NULL UNIQUE,
		role     TEXT NOT NULL,
		max_rows INTEGER NOT NULL,
		created  INTEGER NOT NULL, -- Unix milliseconds
		expires  INTEGER NOT NULL  -- likewise; zero for never
	) STRICT`, `
	CREATE TABLE inventories (
		connection TEXT PRIMARY KEY,
		revision   INTEGER NOT NULL,
		held       INTEGER NOT NULL,
		tables     BLOB NOT NULL
	) STRICT`,
}
