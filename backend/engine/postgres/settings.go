package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"drawbridge/backend/engine"
)

// A direct connection gets its settings when it starts. Behind a pooler such as PgBouncer, each transaction may run
// on another of the server's connections, which other clients share. There each transaction sets all that it needs
// for itself alone, and leaves nothing behind.

// settings are those that change lexing or output, the time limits, and the connection's own options.
func (d *database) settings() map[string]string {
	given := d.config.Options
	settings := map[string]string{
		"application_name":            "drawbridge",
		"client_encoding":             "UTF8",
		"standard_conforming_strings": "on",
		"DateStyle":                   "ISO",
		"TimeZone":                    cmp.Or(given["timezone"], "UTC"),
		"IntervalStyle":               "postgres",
		"extra_float_digits":          "3",
		"bytea_output":                "hex",
		"array_nulls":                 "on",
		"transform_null_equals":       "off",
		"quote_all_identifiers":       "off",
		"xmloption":                   "content",
		"client_min_messages":         "error",
		// Compiling cannot be cancelled, and is chosen by the cost of rows that the cap never lets it reach.
		"jit": "off",

		"idle_in_transaction_session_timeout": milliseconds(engine.SilenceTimeout),
		// These notice a silent client in the middle of a statement, when the transaction is not idle.
		"tcp_keepalives_idle":     "15",
		"tcp_keepalives_interval": "5",
		"tcp_keepalives_count":    "3",
		"tcp_user_timeout":        milliseconds(engine.SilenceTimeout),
	}
	if d.config.Timeout > 0 {
		settings["statement_timeout"] = milliseconds(d.config.Timeout)
	}
	for name, value := range given {
		if name == "search_path" || name == "application_name" || harmlessSettings.MatchString(name) {
			settings[name] = value
		}
	}
	return settings
}

func milliseconds(duration time.Duration) string {
	return strconv.FormatInt(max(duration.Milliseconds(), 1), 10)
}

// poolerStartupSettings are the only ones that PgBouncer takes when a client connects. It keeps them for each client.
var poolerStartupSettings = []string{
	"application_name", "client_encoding", "standard_conforming_strings", "DateStyle", "TimeZone",
}

var (
	// setLocally takes an array of names and one of values.
	setLocally = statement{"drawbridge_set", qualify(`SELECT @set_config(name, value, true)
FROM ROWS FROM (@unnest($1::@text[]), @unnest($2::@text[])) AS setting (name, value)`)}

	// resetLocally hides, for one transaction, what a pooler's other clients have set, but for the names in $1.
	// The transaction's own mode counts as set in the session too, and temp_buffers cannot change once it is used.
	resetLocally = statement{sql: qualify(`SELECT @set_config(name, NULL, true) FROM @pg_settings
WHERE source = 'session' AND name <> ALL ($1::@text[])
  AND name <> ALL ('{transaction_isolation,transaction_read_only,transaction_deferrable,temp_buffers}'::@text[])`)}

	// greeting tells whether the connection is direct: a pooler makes up the process number in $1, or drops the
	// settings that we start with. A direct one is also told to stop a statement whose client has gone. That cannot be
	// among the settings to start with, as older servers and Windows refuse it.
	greeting = statement{sql: qualify(`SELECT direct, @current_setting('deadlock_timeout'),
  CASE WHEN direct AND @current_setting('server_version_num')::@int4 >= 140000
    AND @texticregexeq(@version(), 'linux|darwin|bsd')
    THEN @set_config('client_connection_check_interval', '5000', false) END
FROM (SELECT @pg_backend_pid()::@text = $1::@text AND @current_setting('jit') = 'off'
  AND @current_setting('client_min_messages') = 'error') AS server (direct)`)}

	// searchPathWithTempLast keeps the temporary tables that a pooler's other clients left from hiding real ones.
	searchPathWithTempLast = statement{sql: qualify(`
SELECT @concat_ws(', ', CASE WHEN path <> '' THEN path END, 'pg_temp')
FROM @current_setting('search_path') AS path`)}
)

func (c *conn) greet(b *batch, sink engine.Sink) {
	b.run(greeting, sink, []byte(strconv.FormatUint(uint64(c.driver.PID()), 10)))
}

// configure finds out whether a pooler is in between, and prepares the settings for the connection's transactions.
func (c *conn) configure(ctx context.Context, settings map[string]string) error {
	var answer engine.Strings
	if _, err := c.exchange(ctx, func(b *batch) { c.greet(b, &answer) }); err != nil {
		return err
	}
	if len(answer.Rows) != 1 {
		return errBadRow
	}
	c.pooled = answer.Rows[0][0] != "t"
	lockTimeout := engine.LockTimeout
	if deadlockTimeout, err := time.ParseDuration(answer.Rows[0][1]); err == nil { // "1min" and above fail
		lockTimeout = min(lockTimeout, deadlockTimeout/2)
	}

	c.readSettings = settingArrays(settings)
	if c.pooled {
		var path engine.Strings
		_, err := c.exchange(ctx, func(b *batch) {
			b.begin(beginRead, c.readSettings)
			b.run(searchPathWithTempLast, &path)
			b.run(rollback, nil)
		})
		if err != nil {
			return err
		}
		settings["search_path"] = path.Rows[0][0]
		c.readSettings = settingArrays(settings)
	}
	settings["lock_timeout"] = milliseconds(lockTimeout)
	c.writeSettings = settingArrays(settings)
	return nil
}

// settingArrays returns the arguments of setLocally.
func settingArrays(settings map[string]string) [][]byte {
	names := slices.Sorted(maps.Keys(settings))
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = settings[name]
	}
	return [][]byte{textArray(names), textArray(values)}
}

// begin starts a transaction. Behind a pooler, it starts from the server's defaults and these settings.
func (b *batch) begin(start statement, settings [][]byte) {
	b.run(start, nil)
	if !b.conn.pooled {
		return
	}
	for _, setting := range []string{"statement_timeout TO", "SESSION AUTHORIZATION", "role TO"} {
		b.run(statement{sql: "SET LOCAL " + setting + " DEFAULT"}, nil)
	}
	b.run(resetLocally, nil, settings[0])
	b.run(setLocally, nil, settings...)
}

// resetSession undoes what a trigger did to a direct connection, which was committed with the rest.
func (b *batch) resetSession() {
	if b.conn.pooled {
		return
	}
	for _, reset := range []string{"RESET SESSION AUTHORIZATION", "RESET ROLE", "RESET ALL", "DISCARD TEMP"} {
		b.run(statement{sql: reset}, nil)
	}
	b.conn.greet(b, nil)
}
