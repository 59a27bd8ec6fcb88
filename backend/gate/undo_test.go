package gate

import (
	"testing"

	"drawbridge/backend/storage"
)

func TestAnUndoGoesOnlyToTheDatabaseOfItsWrite(t *testing.T) {
	connection := func(revision int64, route ...string) *storage.Connection {
		c := &storage.Connection{Engine: "postgres", Host: "localhost", Database: "shop", Revision: revision}
		if last := len(route) - 1; last >= 0 {
			c.SSH = &storage.SSH{Target: route[last], Jumps: route[:last]}
		}
		return c
	}
	tunnelled := place(connection(1, "ann@gateway", "ann@live"))
	released := address(connection(1))
	for name, c := range map[string]struct {
		place string
		now   *storage.Connection
		want  bool
	}{
		"another account on the same hosts": {tunnelled, connection(2, "bo@gateway:22", "bo@live"), true},
		"another target":                    {tunnelled, connection(2, "ann@gateway", "ann@staging"), false},
		"another jump":                      {tunnelled, connection(2, "ann@other", "ann@live"), false},
		"no tunnel any more":                {tunnelled, connection(2), false},
		"a new tunnel":                      {place(connection(1)), connection(2, "ann@live"), false},
		"format 1, edited":                  {released, connection(2), true},
		"format 1, an unedited tunnel":      {released, connection(1, "ann@live"), true},
		"format 1, an edited tunnel":        {released, connection(2, "ann@live"), false},
	} {
		if got := leadsTo(c.now, &storage.Write{Place: c.place}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
