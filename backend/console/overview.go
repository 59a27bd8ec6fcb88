package console

import (
	"log/slog"

	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Overview is what every page needs of the stores.
type Overview struct {
	// Revision differs after any change, so that the page reloads once however often it hears of one.
	Revision    int               `json:"revision"`
	Connections []ConnectionEntry `json:"connections"`
	Roles       []string          `json:"roles"`
	// UnknownRoles are those of the roles that only tokens name. Their callers reach nothing.
	UnknownRoles  []string       `json:"unknownRoles"`
	Kinds         []KindActions  `json:"kinds"`
	Engines       []Engine       `json:"engines"`
	DefaultLimits storage.Limits `json:"defaultLimits"`
	Paths         storage.Paths  `json:"paths"`
	Sample        bool           `json:"sample"`
}

// ConnectionEntry is a line of the Connections page.
type ConnectionEntry struct {
	Connection storage.Connection `json:"connection"`
	Address    string             `json:"address"`
	Rules      int                `json:"rules"`
	Held       int                `json:"held"` // objects that wait for review
}

// KindActions is a type of object, with what a rule can say of it.
type KindActions struct {
	Type     policy.Kind `json:"type"`
	InSchema bool        `json:"inSchema"`
	Actions  []string    `json:"actions"`
}

// Engine is what the connection form needs to know of an engine.
type Engine struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Scheme  string   `json:"scheme"`
	Port    int      `json:"port"`
	Fields  []string `json:"fields"`
	SignIns []string `json:"signIns"`
}

func engines() (list []Engine) {
	for _, d := range admin.Engines() {
		list = append(list, Engine{
			Name: d.Name, Title: d.Title, Scheme: d.Schemes[0], Port: d.DefaultPort,
			Fields: asStrings(d.Fields), SignIns: asStrings(d.SignIns),
		})
	}
	return list
}

func asStrings[Word ~string](words []Word) []string {
	return each(words, func(word Word) string { return string(word) })
}

// Overview contacts no database.
func (a *API) Overview() (Overview, error) {
	stores, err := a.shown()
	if err != nil {
		return Overview{}, err
	}
	snapshot, err := stores.Snapshot(a.user.Context())
	if err != nil {
		return Overview{}, err
	}
	sample := a.user.WantsSample()
	rules := map[string]int{}
	for i := range snapshot.Rules {
		rules[snapshot.Rules[i].Connection]++
	}
	connections := []ConnectionEntry{}
	for _, c := range snapshot.Connections {
		entry := ConnectionEntry{Connection: c, Address: admin.Address(&c), Rules: rules[c.Name]}
		if entry.Held, err = stores.HeldCount(a.user.Context(), snapshot, &c); err != nil {
			slog.Warn("held objects were not counted", "connection", c.Name, "error", err) // Review tells the user
		}
		connections = append(connections, entry)
	}
	roles := snapshot.Roles()
	return Overview{
		Revision:    a.console.revisionOf(snapshot, sample),
		Connections: connections,
		Kinds: each(policy.Kinds, func(k policy.Kind) KindActions {
			return KindActions{Type: k, InSchema: k.InSchema(), Actions: k.Actions().Names()}
		}),
		Roles: roles, UnknownRoles: snapshot.UnknownRoles(roles), Engines: engines(),
		DefaultLimits: storage.DefaultLimits, Paths: a.console.paths, Sample: sample,
	}, nil
}

// revision is the number that the pages know a snapshot by.
type revision struct {
	snapshot *storage.Snapshot
	number   int
}

func (c *Console) revisionOf(snapshot *storage.Snapshot, sample bool) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revisions[sample].snapshot != snapshot {
		c.lastRevision++
		c.revisions[sample] = revision{snapshot, c.lastRevision}
	}
	return c.revisions[sample].number
}

func (a *API) snapshot() (*storage.Snapshot, error) {
	stores, err := a.shown()
	if err != nil {
		return nil, err
	}
	return stores.Snapshot(a.user.Context())
}
