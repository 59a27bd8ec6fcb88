package suite

import (
	"cmp"
	"database/sql"
	"fmt"
	"net/url"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/ncruces/go-sqlite3"
	sqlitedriver "github.com/ncruces/go-sqlite3/driver"

	"drawbridge/backend/testkit/testdb"
)

// native is a connection through a driver alone, with nothing of the product in between.
type native struct {
	// rows runs a query of two columns, and gives a null as the text NULL.
	rows  func(query string) ([][]string, error)
	close func() error
}

func (n native) runs(query string) bool {
	_, err := n.rows(query)
	return err == nil
}

func connectNatively(t *testing.T, db *testdb.Database) native {
	switch db.Engine {
	case "postgres":
		return connectPostgres(t, db)
	case "mysql":
		config := mysql.NewConfig()
		config.User = db.Config.User
		config.Passwd = db.Password
		config.DBName = db.Schema
		config.Net = "tcp"
		config.Addr = fmt.Sprintf("%s:%d", db.Config.Host, db.Config.Port)
		return pooled(sql.OpenDB(must(mysql.NewConnector(config))(t)))
	}
	return pooled(must(sqlitedriver.Open(db.Config.Database, func(conn *sqlite3.Conn) error {
		return conn.Exec("PRAGMA trusted_schema = ON")
	}))(t))
}

func connectPostgres(t *testing.T, db *testdb.Database) native {
	address := must(url.Parse(db.URL))(t)
	address.User = url.UserPassword(db.Config.User, db.Password)
	conn := must(pgconn.Connect(t.Context(), address.String()))(t)
	return native{
		close: func() error { return conn.Close(t.Context()) },
		rows: func(query string) (rows [][]string, err error) {
			result := conn.ExecParams(t.Context(), query, nil, nil, nil, nil).Read()
			for _, cells := range result.Rows {
				rows = append(rows, pair(string(cells[0]), string(cells[1])))
			}
			return rows, result.Err
		},
	}
}

func pooled(db *sql.DB) native {
	return native{close: db.Close, rows: func(query string) (rows [][]string, err error) {
		result, err := db.Query(query)
		if err != nil {
			return nil, err
		}
		defer result.Close()
		for result.Next() {
			var a, b sql.NullString
			if err := result.Scan(&a, &b); err != nil {
				return nil, err
			}
			rows = append(rows, pair(a.String, b.String))
		}
		return rows, result.Err()
	}}
}

func pair(a, b string) []string { return []string{cmp.Or(a, "NULL"), cmp.Or(b, "NULL")} }
