package console

import (
	"drawbridge/backend/admin"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

// Overview is what every page needs of the stores.
type Overview struct {
	// Revision differs after any change, so that the page reloads once however often it hears of one.
	Revision      int               `json:"revision"`
	Connections   []ConnectionEntry `json:"connections"`
	Roles         []string          `json:"roles"`
	Kinds         []KindActions     `json:"kinds"`
	Engines       []Engine          `json:"engines"`
	DefaultLimits storage.Limits    `json:"defaultLimits"`
	Paths         storage.Paths     `json:"paths"`
	Sample        bool              `json:"sample"`
}

// ConnectionEntry is a line of the Connections page.
type ConnectionEntry struct {
	Connection storage.Connection `json:"connection"`
	Address    string             `json:"address"`
	Rules      int                `json:"rules"`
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
	snapshot, err := a.snapshot()
	if err != nil {
		return Overview{}, err
	}
	sample := a.user.WantsSample()
	rules := map[string]int{}
	for i := range snapshot.Rules {
		rules[snapshot.Rules[i].Connection]++
	}
	return Overview{
		Revision: a.console.revisionOf(snapshot, sample),
		Connections: each(snapshot.Connections, func(c storage.Connection) ConnectionEntry {
			return ConnectionEntry{Connection: c, Address: admin.Address(&c), Rules: rules[c.Name]}
		}),
		Kinds: each(policy.Kinds, func(k policy.Kind) KindActions {
			return KindActions{Type: k, InSchema: k.InSchema(), Actions: k.Actions().Names()}
		}),
		Roles: snapshot.Roles(), Engines: engines(),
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
