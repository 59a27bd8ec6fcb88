package sqlite

var connectionsMigrations = []string{`
	CREATE TABLE connections (
		id       TEXT PRIMARY KEY,
		name     TEXT NOT NULL UNIQUE COLLATE NOCASE,
		settings TEXT NOT NULL
	) STRICT`, `
	-- The option "pipeline" no longer exists.
	UPDATE connections SET settings = json_remove(settings, '$.options.pipeline');
	UPDATE connections SET settings = json_remove(settings, '$.options') WHERE settings ->> '$.options' = '{}'`,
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

// An index would add a page to every append. In its place, each full block of records gets a few summary rows,
// which answer counts and tell a search which blocks to skip.
var logMigrations = []string{`
	CREATE TABLE records (
		id          INTEGER PRIMARY KEY,
		time        INTEGER NOT NULL, -- Unix microseconds
		connection  TEXT NOT NULL,
		tool        TEXT NOT NULL,
		outcome     TEXT NOT NULL,
		client      TEXT NOT NULL,
		identity    TEXT NOT NULL,
		role        TEXT NOT NULL,
		row_count   INTEGER NOT NULL,
		duration_ms REAL NOT NULL,
		follows     INTEGER NOT NULL,
		undo        INTEGER NOT NULL,
		hash        TEXT NOT NULL,
		objects     TEXT NOT NULL,
		detail      TEXT NOT NULL,
		sql         TEXT NOT NULL
	) STRICT;
	CREATE TABLE summaries (
		block      INTEGER NOT NULL,
		connection TEXT NOT NULL,
		tool       TEXT NOT NULL,
		outcome    TEXT NOT NULL,
		records    INTEGER NOT NULL,
		earliest   INTEGER NOT NULL,
		latest     INTEGER NOT NULL,
		PRIMARY KEY (block, connection, tool, outcome)
	) STRICT, WITHOUT ROWID`, `
	ALTER TABLE records ADD connection_id TEXT NOT NULL DEFAULT '';
	ALTER TABLE summaries RENAME TO old_summaries;
	CREATE TABLE summaries (
		block         INTEGER NOT NULL,
		connection    TEXT NOT NULL,
		connection_id TEXT NOT NULL,
		tool          TEXT NOT NULL,
		outcome       TEXT NOT NULL,
		records       INTEGER NOT NULL,
		earliest      INTEGER NOT NULL,
		latest        INTEGER NOT NULL,
		PRIMARY KEY (block, connection, connection_id, tool, outcome)
	) STRICT, WITHOUT ROWID;
	INSERT INTO summaries SELECT block, connection, '', tool, outcome, records, earliest, latest FROM old_summaries;
	DROP TABLE old_summaries;
	-- Only the records of writes enter these two, so a read pays nothing for them.
	CREATE INDEX followers ON records (follows) WHERE follows != 0;
	CREATE INDEX provisional ON records (id) WHERE outcome IN ('waiting', 'intent')`,
}

// Times are Unix milliseconds.
var approvalsMigrations = []string{`
	CREATE TABLE requests (
		number   INTEGER PRIMARY KEY,
		id       TEXT NOT NULL UNIQUE,
		expires  INTEGER NOT NULL,
		renewed  INTEGER NOT NULL,
		approved INTEGER, -- NULL until it is decided
		approver TEXT NOT NULL DEFAULT ''
	) STRICT;
	-- A body has its own row, so that a renewal does not write it again.
	CREATE TABLE bodies (
		request TEXT PRIMARY KEY REFERENCES requests (id) ON DELETE CASCADE,
		body    BLOB NOT NULL
	) STRICT;
	CREATE TABLE heartbeats (
		id       TEXT PRIMARY KEY,
		kind     TEXT NOT NULL,
		renewed  INTEGER NOT NULL,
		lifetime INTEGER NOT NULL,
		detail   BLOB
	) STRICT`,
}
