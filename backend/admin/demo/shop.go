// Package demo is a small, made-up shop on which to try Drawbridge, and a short tour of it.
package demo

import (
	"database/sql"
	_ "embed"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Description tells a client what the shop is.
const Description = "Moat & Kettle, a made-up tea merchant: products, customers, orders and reviews"

//go:embed shop.sql
var script string

// CreateShop makes a new SQLite file in dir, and returns its absolute path. It never touches an older shop.
func CreateShop(dir string) (path string, err error) {
	file, err := os.CreateTemp(dir, "demo-shop-*.sqlite")
	if err == nil {
		path, err = filepath.Abs(file.Name())
		err = errors.Join(err, file.Close())
		if err == nil {
			err = fill(path)
		}
		if err != nil {
			_ = os.Remove(file.Name())
		}
	}
	if err != nil {
		return "", fault.New(fault.Unavailable, "cannot make the demo shop in %s: %v", dir, err)
	}
	return path, nil
}

func fill(path string) error {
	// As a URI, or the driver would take what follows a ? in the path for its options.
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(filepath.ToSlash(path)))
	if err != nil {
		return err
	}
	_, err = db.Exec("BEGIN;" + script + "COMMIT;")
	return errors.Join(err, db.Close())
}

// Rules let a client read all but the salaries and the customers' contact details, and edit orders and reviews.
func Rules(connection string) ([]policy.Rule, []policy.Shield) {
	rule := func(effect policy.Effect, kind policy.Kind, name string, actions policy.Action, label string) policy.Rule {
		return policy.Rule{
			Connection: connection, Effect: effect, Kind: kind, Schema: "main", Name: name, Actions: actions,
			Label: label,
		}
	}
	rules := []policy.Rule{
		rule(policy.Allow, policy.Table, "*", policy.Select, "Read the shop"),
		rule(policy.Allow, policy.View, "*", policy.Select, "Read the reports"),
		rule(policy.Deny, policy.Table, "salaries", policy.Describe|policy.Select, "Pay is private"),
		rule(policy.Allow, policy.Table, "order*", policy.Writes, "Manage orders"),
		rule(policy.Allow, policy.Table, "reviews", policy.Writes, "Manage reviews"),
	}
	shields := []policy.Shield{
		{
			Connection: connection, Treatment: policy.Mask, Schema: "main", Table: "customers", Column: "email",
			Style: policy.Redact,
		},
		{
			Connection: connection, Treatment: policy.Mask, Schema: "main", Table: "customers", Column: "phone",
			Style: policy.Last4,
		},
	}
	return rules, shields
}
