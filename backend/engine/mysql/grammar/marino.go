package grammar

import (
	"strings"
	"sync"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/parser"
)

// verdict is what marino makes of a simplified statement, in offsets of that text.
type verdict struct {
	accepts  bool
	errorAt  int
	tablesAt []int
}

// A verdict depends on the simplified text alone, which has no literals and few names, so many statements share one.
var verdicts struct {
	sync.Mutex
	byText map[string]verdict
	bytes  int
}

const (
	longestKept   = 16 << 10
	mostBytesKept = 256 << 10
)

var parsers = sync.Pool{New: func() any { return parser.New() }}

func parseWithMarino(plain string) verdict {
	if len(plain) > longestKept { // a parser, too, holds on to its last text
		return runMarino(parser.New(), plain)
	}
	verdicts.Lock()
	known, found := verdicts.byText[plain]
	verdicts.Unlock()
	if found {
		return known
	}
	marino := parsers.Get().(*parser.Parser)
	fresh := runMarino(marino, plain)
	parsers.Put(marino)

	verdicts.Lock()
	defer verdicts.Unlock()
	if verdicts.byText == nil || verdicts.bytes > mostBytesKept {
		verdicts.byText, verdicts.bytes = map[string]verdict{}, 0
	}
	verdicts.byText[plain], verdicts.bytes = fresh, verdicts.bytes+len(plain)
	return fresh
}

func runMarino(marino *parser.Parser, plain string) verdict {
	statements, _, err := marino.ParseSQL(plain)
	if err != nil || len(statements) != 1 {
		return verdict{errorAt: errorOffset(plain, err)}
	}
	o := verdict{accepts: true}
	statements[0].Accept(&o)
	return o
}

// Enter implements ast.Visitor. Marino records a position for the names in FROM clauses only.
func (o *verdict) Enter(node ast.Node) (ast.Node, bool) {
	if table, ok := node.(*ast.TableName); ok && table.OriginTextPosition() > 0 {
		o.tablesAt = append(o.tablesAt, table.OriginTextPosition())
	}
	return node, false
}

// Leave implements ast.Visitor.
func (*verdict) Leave(node ast.Node) (ast.Node, bool) { return node, true }

// errorOffset recovers a position from marino's message, which quotes the text from there on.
func errorOffset(plain string, err error) int {
	if err == nil {
		return 0
	}
	_, near, _ := strings.Cut(err.Error(), `near "`)
	near, _, found := strings.Cut(near, `"`)
	if !found {
		return 0
	}
	if strings.HasSuffix(plain, near) {
		return len(plain) - len(near)
	}
	return max(strings.Index(plain, near), 0)
}
