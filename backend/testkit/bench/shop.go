package main

import (
	"fmt"
	"strings"
	"time"

	"drawbridge/backend/testkit/testdb"
)

const (
	customers = 2_000
	orders    = 20_000
)

// database is a database with its engine's name for people.
type database struct {
	*testdb.Database
	name string
}

// newDatabase makes an empty one. MariaDB gets a server of its own, with room for large tables and cells.
func (r *run) newDatabase(engine string) database {
	d := database{name: engine}
	switch engine {
	case postgres:
		d.Database = testdb.Postgres(r)
	case mariadb:
		d.Database = testdb.MySQLWith(r,
			"--innodb-buffer-pool-size=512M", "--max-allowed-packet=256M", "--innodb-file-per-table=0")
	default:
		return database{testdb.SQLite(r), engine}
	}
	d.Password = "plain" // Toolbox pastes it into YAML
	setPassword := d.pick("ALTER ROLE %s PASSWORD '%s'", "ALTER USER %s IDENTIFIED BY '%s'", "")
	d.Exec(r, fmt.Sprintf(setPassword, d.Config.User, d.Password))
	return d
}

// pick chooses the engine's own SQL.
func (d database) pick(forPostgres, forMariaDB, forSQLite string) string {
	return map[string]string{postgres: forPostgres, mariadb: forMariaDB, sqlite: forSQLite}[d.name]
}

// series is a table whose column n counts from 1.
func (d database) series(count int) string {
	return fmt.Sprintf(d.pick("generate_series(1, %d) AS s (n)", "(SELECT seq AS n FROM seq_1_to_%d) AS s",
		"(WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < %d) SELECT n FROM c) AS s"), count)
}

func (d database) analyse(r *run, tables string) {
	d.Exec(r, d.pick("VACUUM ANALYZE "+tables, "ANALYZE TABLE "+tables, "ANALYZE"))
}

func (d database) version(r *run) string {
	full := d.Rows(r, d.pick("SHOW server_version", "SELECT version()", "SELECT sqlite_version()"))[0][0]
	return strings.FieldsFunc(full, func(c rune) bool { return c == ' ' || c == '-' })[0]
}

// shop is the data of the timed lines, with the answers as the database itself gave them.
type shop struct {
	database
	orders [][]string
	totals map[string][][]string // by customer
}

func (r *run) newShop(d database) *shop {
	d.Exec(r, fmt.Sprintf(`
		CREATE TABLE customers (id integer PRIMARY KEY, name varchar(60) NOT NULL, city varchar(40) NOT NULL);
		CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer NOT NULL, status varchar(12) NOT NULL,
			total decimal(10,2) NOT NULL, placed_at %s NOT NULL, note varchar(80));
		CREATE INDEX orders_customer ON orders (customer_id);
		CREATE VIEW live_orders AS SELECT id, customer_id, status, total FROM orders WHERE status <> 'cancelled'`,
		d.pick("timestamp", "datetime", "text")))
	cities := []string{"Lisbon", "Zürich", "Osaka", "Nairobi", "São Paulo"}
	d.Exec(r, "INSERT INTO customers VALUES "+list(customers, ",", func(n int) string {
		return fmt.Sprintf("(%d, 'Customer %d', '%s')", n, n, cities[n%len(cities)])
	}))
	statuses := []string{"new", "paid", "paid", "shipped", "shipped", "shipped", "cancelled"}
	d.Exec(r, "INSERT INTO orders VALUES "+list(orders, ",", func(n int) string {
		placed := time.Date(2025, 1, 1, 0, 0, 1543*n, 0, time.UTC).Format(time.DateTime)
		note := fmt.Sprintf("'Leave at door %d, %s'", n%400, cities[n%len(cities)])
		if n%4 == 0 {
			note = "NULL"
		}
		status := statuses[n%len(statuses)]
		return fmt.Sprintf("(%d, %d, '%s', %d.%02d, '%s', %s)", n, n%customers+1, status, n*37%900, n%100, placed, note)
	}))
	d.analyse(r, "customers, orders")

	s := &shop{database: d, orders: d.Rows(r, "SELECT * FROM orders ORDER BY id"), totals: map[string][][]string{}}
	for _, row := range d.Rows(r, `SELECT c.id, c.name, o.status, count(*), sum(o.total)
		FROM orders o JOIN customers c ON c.id = o.customer_id
		WHERE o.status <> 'cancelled' GROUP BY c.id, c.name, o.status ORDER BY o.status`) {
		s.totals[row[0]] = append(s.totals[row[0]], row[1:])
	}
	return s
}

// list joins items 1 to count.
func list(count int, separator string, item func(n int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i + 1)
	}
	return strings.Join(items, separator)
}

// In each query, n chooses the rows and names the alias, so no two calls have the same text.

func (s *shop) byKey(n int) query {
	return s.ordersFrom(n, 1, "SELECT * FROM orders o%[1]d WHERE id = %[2]d")
}

func (s *shop) page(count int) func(n int) query {
	return func(n int) query {
		return s.ordersFrom(n, count, "SELECT * FROM orders o%[1]d WHERE id >= %[2]d ORDER BY id LIMIT %[3]d")
	}
}

func (s *shop) ordersFrom(n, count int, format string) query {
	first := n * 7919 % (orders - count)
	return query{
		fmt.Sprintf(format, n, first+1, count),
		[]string{"id", "customer_id", "status", "total", "placed_at", "note"}, s.orders[first : first+count],
	}
}

func (s *shop) throughView(n int) query {
	customer := fmt.Sprint(n*7919%customers + 1)
	return query{
		fmt.Sprintf("WITH spent AS (SELECT customer_id, status, count(*) AS placed, sum(total) AS amount "+
			"FROM live_orders o%d WHERE customer_id = %s GROUP BY customer_id, status) "+
			"SELECT c.name, s.status, s.placed, s.amount FROM spent s JOIN customers c ON c.id = s.customer_id "+
			"ORDER BY s.status", n, customer),
		[]string{"name", "status", "placed", "amount"}, s.totals[customer],
	}
}
