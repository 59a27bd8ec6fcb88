package guard

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// origin says how the walk came to a text.
type origin struct {
	via     string // the object that holds the text; empty for the client's own
	written string // the name in the client's text that led here
	scope   engine.Scope
	depth   int
	runMode
}

// runMode is what a text may do.
type runMode struct {
	sealed    bool // the database runs it as stored, so no shield can be spliced into it
	mayWrite  bool
	inTrigger bool
}

// maxDepth bounds how far views, routines, triggers and cascades may lead to one another.
const maxDepth = 200

// into returns the origin of what lies behind an object that the text names as written.
func (o origin) into(object policy.Object, written string) origin {
	o.written = o.subject(written)
	o.via = string(object.Kind) + " " + object.String()
	o.depth++
	return o
}

// running returns the origin with the scope of some code that it runs.
func (o origin) running(definition *engine.Definition) origin {
	if definition.Scope != nil {
		o.scope = definition.Scope
	} else if definition.Shift != nil {
		o.scope = definition.Shift(o.scope)
	}
	return o
}

// subject returns the name to use in an error. It is always one that the client wrote, so it reveals nothing.
func (o origin) subject(written string) string {
	if o.via != "" {
		return o.written
	}
	return written
}

func (o origin) tooDeep() error {
	if o.depth > maxDepth {
		return fault.New(fault.Refused, "%s leads through more than %d definitions", o.written, maxDepth)
	}
	return nil
}

type visitKey struct {
	object policy.Object
	part   string // an overload, or a write's action and columns
	scope  string
	runMode
}

// visit records the walk of one definition, so that a view that is reached by many paths is walked once.
type visit struct {
	done    bool
	inlined string // a view's text with shields in place; empty when none applies
}

// markVisited returns the record of a walk, and whether this is the first.
func (a *analysis) markVisited(object policy.Object, part string, from origin) (*visit, bool) {
	key := visitKey{object, part, strings.Join(from.scope, "\x00"), from.runMode}
	if earlier := a.visited[key]; earlier != nil {
		return earlier, false
	}
	if a.visited == nil {
		a.visited = map[visitKey]*visit{}
	}
	a.visited[key] = &visit{}
	return a.visited[key], true
}

// version tells apart the walks of some code that can differ within one scope.
func version(definition *engine.Definition, from origin) string {
	if definition.Prelude == nil {
		return definition.Digest
	}
	return definition.Digest + strings.Join(from.scope, "\x00")
}
