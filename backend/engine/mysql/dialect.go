package mysql

import (
	"strings"
	"sync/atomic"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mysql/grammar"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/policy"
)

// dialect implements engine.Dialect.
type dialect struct {
	server atomic.Pointer[server] // as the newest connection found it: the two servers scope CTEs differently
}

func (*dialect) Syntax() *sqltext.Syntax { return grammar.Syntax }

func (d *dialect) grammar() grammar.Server { return d.server.Load().grammar() }

func (d *dialect) Parse(sql string) (*engine.Statement, error) { return d.grammar().Parse(sql) }

func quote(name string) string { return grammar.Quote(name) }

func (*dialect) Quote(name string) string { return quote(name) }

// Mask calls only functions whose bare names, with no space after them, no stored function can take.
func (*dialect) Mask(style policy.Style, column engine.Column, key string) string {
	name := quote(column.Name)
	text := "CAST(" + name + " AS CHAR)"
	if column.Class == engine.BinaryClass {
		text = "LOWER(HEX(" + name + "))"
	}
	switch style {
	case policy.Last4:
		return "CONCAT('***', IF(CHAR_LENGTH(" + text + ") <= 4, '', RIGHT(" + text + ", 4)))"
	case policy.Hash:
		return "LEFT(SHA2(CONCAT(CAST(" + secretMark + key + " AS BINARY), " + text + "), 256), 16)"
	default:
		return "IF(ISNULL(" + name + "), NULL, '***')"
	}
}

// Fence adds a LIMIT, as neither server merges a derived table that has one, or pushes a condition into it.
func (*dialect) Fence(query string) string {
	return "SELECT * FROM (" + query + ") AS `fenced` LIMIT " + noLimit
}

// Rename uses a CTE, since MariaDB before 11.7 takes no column list after a derived table.
func (d *dialect) Rename(query string, columns []string) string {
	return "WITH `renamed` (" + engine.QuoteList(d, columns) + ") AS (" + query + ") SELECT * FROM `renamed`"
}

const lockClause = " FOR UPDATE"

func (*dialect) Lock() (hint, clause string) { return "", lockClause }

func isLocking(sql string) bool { return strings.HasSuffix(sql, lockClause) }

func (*dialect) UpdateVerb() string { return "UPDATE" }

func (*dialect) MaxArgs() int { return 65_535 }
