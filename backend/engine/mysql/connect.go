package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

const (
	defaultPort = 3306
	// idleLimit is when the server closes a connection that the pool has not, as after a silent loss of the network.
	idleLimit = 45 * time.Second
)

// server is what a connection found at the other end.
type server struct {
	identity  string // tells apart the servers behind one address
	version   string
	mariaDB   bool
	tableCase policy.Case
	database  string
	account   string
	collation string       // of the connection, which a trigger or routine must not leave changed
	mode      grammar.Mode // the parts of the server's default that change no lexing and hide no error
	zeroDates grammar.Mode // and those that refuse zero dates
	maxPacket int
	// rollsBackOnTimeout says that a lock timeout ends the whole transaction.
	rollsBackOnTimeout bool
}

func (s *server) grammar() grammar.Server {
	return grammar.Server{
		MySQL:      s.version != "" && !s.mariaDB, // the version is empty before the first connection
		MariaDB:    s.mariaDB,
		FoldsNames: s.tableCase != policy.CaseExact,
	}
}

func (e *Engine) connect(ctx context.Context) (*conn, error) {
	limited, cancel := context.WithTimeout(ctx, e.config.ConnectTimeout())
	defer cancel()
	c, err := e.signIn(limited)
	if err == nil {
		if err = c.use(limited, e.setUp); err == nil && !c.broken {
			return c, nil
		}
		c.close()
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return nil, known
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return nil, fault.New(fault.Unavailable, "the database refused the connection: %s", refusal.Message).
			WithHint("Ask the operator to test the connection.").WithCause(err)
	}
	return nil, fault.New(fault.Unavailable, "the database cannot be reached").
		WithHint("Ask the operator to test the connection.").WithCause(err)
}

func (e *Engine) signIn(ctx context.Context) (*conn, error) {
	config := mysql.NewConfig()
	config.User, config.DBName, config.Logger = e.config.User, e.config.Database, &mysql.NopLogger{}
	config.Net, config.Addr = "unix", e.config.Host
	if !strings.HasPrefix(e.config.Host, "/") {
		config.Net, config.Addr = "tcp", net.JoinHostPort(e.config.Host, strconv.Itoa(e.config.Port))
		config.TLS, config.AllowFallbackToPlaintext = e.config.TLS, e.config.TLSOptional
		// Cloud tokens, PAM and LDAP send the password itself, so only over TLS that cannot fall back.
		config.AllowCleartextPasswords = e.config.TLS != nil && !e.config.TLSOptional
	}
	if name := e.config.Options[applicationOption]; name != "" {
		config.ConnectionAttributes = "program_name:" + name
	}
	config.ClientFoundRows, config.MultiStatements = true, true
	config.MaxAllowedPacket = 1 << 30 // bind holds statements to the server's own limit
	if err := config.Apply(mysql.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	c := &conn{}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		dialed, err := e.config.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c.socket = newSocket(dialed)
		return c.socket, nil
	}
	if e.config.Password != nil {
		var err error
		if config.Passwd, err = e.config.Password(ctx); err != nil {
			return nil, err
		}
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	opened, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c.driver = opened.(driverConn) //nolint:forcetypeassert // the driver documents it
	return c, nil
}

// setUp learns what the server is, and pins the session.
func (e *Engine) setUp(c *conn) error {
	answers, err := c.ask("SET NAMES utf8mb4", `SELECT CONNECTION_ID(), @@version, @@lower_case_table_names, DATABASE(),
		CURRENT_USER(), @@session.sql_mode, @@max_allowed_packet, @@hostname, @@port, @@collation_connection,
		@@collation_database, @@innodb_rollback_on_timeout /*M! , @@binlog_format */ LIMIT 1`)
	if err != nil {
		return err
	}
	if err := firstFailure(answers...); err != nil {
		return err
	}
	value := func(column int) string { return answers[1].cell(0, column) }
	s := &server{
		identity: value(7) + ":" + value(8), version: value(1), mariaDB: strings.Contains(value(1), "MariaDB"),
		database: value(3), account: value(4), collation: value(9), rollsBackOnTimeout: value(11) != "0",
		mode: "STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION",
	}
	if value(2) != "0" {
		s.tableCase = policy.CaseUnicode
	}
	if strings.HasPrefix(value(10), "utf8mb4_") { // so that a computed text can be compared with a column
		s.collation = value(10)
	}
	s.collation = cmp.Or(e.config.Options[collationOption], s.collation)
	for part := range strings.SplitSeq(value(5), ",") {
		switch part {
		case "ONLY_FULL_GROUP_BY", "NO_UNSIGNED_SUBTRACTION", "NO_AUTO_CREATE_USER", "ALLOW_INVALID_DATES":
			s.mode += grammar.Mode("," + part)
		case "NO_ZERO_DATE", "NO_ZERO_IN_DATE":
			s.zeroDates += grammar.Mode("," + part)
		}
	}
	s.maxPacket, _ = strconv.Atoi(value(6))
	c.id, c.server = value(0), s
	if old := e.server.Swap(s); *old != *s { // the catalogue came from another server
		e.cache.Clear()
	}
	// MySQL answers information_schema from the transaction's snapshot, which must not be an old one. MariaDB
	// does not, and cannot log statements at that level.
	isolation := "READ COMMITTED"
	if value(12) == "STATEMENT" {
		isolation = "REPEATABLE READ"
	}
	_, err = c.ask(e.settings(s), "SET SESSION TRANSACTION READ ONLY, ISOLATION LEVEL "+isolation)
	c.inTransaction = false
	return err
}

// settings pins all that changes how a statement is read or what it does. With autocommit off, nothing commits
// even after a deadlock has ended the transaction.
func (e *Engine) settings(s *server) string {
	timeout := fmt.Sprintf("max_execution_time = %d", max(e.config.Timeout.Milliseconds(), 1))
	if s.mariaDB {
		timeout = fmt.Sprintf("max_statement_time = %f", max(e.config.Timeout.Seconds(), 0.001))
	}
	lockWait := wholeSeconds(e.config.Timeout)
	return fmt.Sprintf(`SET NAMES utf8mb4 COLLATE %s, sql_mode = '%s', autocommit = 0, completion_type = 0,
		sql_select_limit = %s, sql_safe_updates = 0, sql_auto_is_null = 0, sql_quote_show_create = 1,
		foreign_key_checks = 1, unique_checks = 1, group_concat_max_len = 16777216, sql_notes = 0, %s, %s`,
		s.collation, s.mode, noLimit, timeout, waitLimits(lockWait, lockWait, idleLimit))
}

// waitLimits sets how many seconds a statement waits for a definition and for a row, and how long the server waits
// for this process before it ends the connection and its transaction.
func waitLimits(definition, row int, silence time.Duration) string {
	return fmt.Sprintf(`lock_wait_timeout = %d, innodb_lock_wait_timeout = %d,
		wait_timeout = %d, net_read_timeout = %[3]d, net_write_timeout = %[3]d`, definition, row, wholeSeconds(silence))
}

func wholeSeconds(d time.Duration) int { return max(int(math.Ceil(d.Seconds())), 1) }

// noLimit is a LIMIT that no table reaches. MariaDB would take the largest unsigned number for none at all.
const noLimit = "9223372036854775807"
