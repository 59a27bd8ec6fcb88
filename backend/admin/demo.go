package admin

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"drawbridge/backend/admin/demo"
	"drawbridge/backend/connect"
	"drawbridge/backend/storage"
)

// AddDemo makes a fresh demo shop beside the stores, and adds it as a connection with a few rules and shields.
func (a *Admin) AddDemo(ctx context.Context) (*storage.Connection, error) {
	all, err := a.Connections(ctx)
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for i := range all {
		taken[strings.ToLower(all[i].Name)] = true
	}
	name := "demo"
	for n := 2; taken[name]; n++ {
		name = "demo-" + strconv.Itoa(n)
	}
	path, err := demo.CreateShop(a.paths.Dir())
	if err != nil {
		return nil, err
	}
	shop := storage.Connection{
		Name: name, Engine: connect.FileEngine(), Database: path, Description: demo.Description, Tag: "demo",
	}
	added, err := a.AddConnection(ctx, shop, Passwords{})
	if err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	rules, shields := demo.Rules(name)
	if _, err := a.ChangeRules(ctx, RuleChanges{Rules: rules, Shields: shields, Seen: true}); err != nil {
		return nil, errors.Join(err, a.RemoveConnection(ctx, name), os.Remove(path))
	}
	return added, nil
}
