package fault_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"drawbridge/backend/fault"
)

const (
	backendDir    = ".."
	englishLocale = "../../frontend/src/locales/en-US.json"
	keyPrefix     = "go:"
)

func TestWithIDNamesAMessageAndItsHint(t *testing.T) {
	err := fault.New(fault.Invalid, "rule %d", 7).WithHint("Remove it.").WithID("rule.bad")
	if err.Message.ID != "rule.bad" || err.Hint.ID != "rule.bad.hint" || err.Error() != "rule 7" {
		t.Errorf("got %+v", *err)
	}
	if other := err.WithHint("Edit it."); other.Hint.ID != "" {
		t.Errorf("a new hint kept the id %q, so the window would show the old one", other.Hint.ID)
	}
	renamed := err.WithHint("Edit it.").WithID("rule.edit")
	if renamed.Message.ID != "rule.bad" || renamed.Hint.ID != "rule.edit.hint" {
		t.Errorf("got %+v", *renamed)
	}
}

// The front end's tests compare every other language with English.
func TestEveryIDHasOneMessageAndAnEnglishEntry(t *testing.T) {
	var english map[string]string
	text, err := os.ReadFile(englishLocale)
	if err == nil {
		err = json.Unmarshal(text, &english)
	}
	if err != nil {
		t.Fatal(err)
	}
	byID := map[string]message{}
	for _, m := range backendMessages(t) {
		if other, seen := byID[m.id]; seen && other.format != m.format {
			t.Errorf("%s: the id %s names another message at %s", m.place, m.id, other.place)
		}
		byID[m.id] = m
		entry := english[keyPrefix+m.id]
		if entry == "" {
			t.Errorf("%s: en-US.json has no entry %s%s for %q", m.place, keyPrefix, m.id, m.format)
		}
		if needed := argumentsOf(entry); needed > m.arguments {
			t.Errorf("%s: the entry for %s takes %d arguments, and gets %d", m.place, m.id, needed, m.arguments)
		}
	}
	for key := range english {
		if id, isBackend := strings.CutPrefix(key, keyPrefix); isBackend && byID[id].id == "" {
			t.Errorf("no message has the id %s: remove %s from every locale", id, key)
		}
	}
}

var placeholder = regexp.MustCompile(`\{(\d+)[,}]`)

// argumentsOf returns how many arguments an ICU message needs.
func argumentsOf(entry string) (count int) {
	for _, found := range placeholder.FindAllStringSubmatch(entry, -1) {
		index, _ := strconv.Atoi(found[1])
		count = max(count, index+1)
	}
	return count
}

// message is a place in the source that gives a text an id.
type message struct {
	id, format, place string
	arguments         int
}

func backendMessages(t *testing.T) (messages []message) {
	t.Helper()
	files := token.NewFileSet()
	err := filepath.WalkDir(backendDir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			call, method, receiver := methodCall(node)
			if method != "WithID" {
				continue
			}
			place, id := files.Position(call.Pos()).String(), literal(call.Args[0])
			named := messagesIn(receiver, id, place)
			if id == "" || len(named) == 0 {
				t.Errorf("%s: WithID needs a literal, and must be chained to New, Textf or WithHint", place)
			}
			messages = append(messages, named...)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return messages
}

// messagesIn returns the message and the hint of a chain such as New(...).WithHint(...).WithCause(...).
func messagesIn(chain ast.Node, id, place string) []message {
	named := func(id string, args []ast.Expr) message {
		return message{id: id, format: literal(args[0]), place: place, arguments: len(args) - 1}
	}
	switch call, method, receiver := methodCall(chain); method {
	case "New":
		return []message{named(id, call.Args[1:])}
	case "Textf":
		return []message{named(id, call.Args)}
	case "WithHint":
		return append(messagesIn(receiver, id, place), named(id+".hint", call.Args))
	case "WithCause":
		return messagesIn(receiver, id, place)
	}
	return nil
}

// methodCall takes receiver.method(...) apart. For any other node the method is empty.
func methodCall(node ast.Node) (call *ast.CallExpr, method string, receiver ast.Expr) {
	if call, isCall := node.(*ast.CallExpr); isCall {
		switch function := call.Fun.(type) {
		case *ast.SelectorExpr:
			return call, function.Sel.Name, function.X
		case *ast.Ident: // inside package fault
			return call, function.Name, nil
		}
	}
	return nil, "", nil
}

// literal returns the value of a string literal, or of a sum of them.
func literal(expression ast.Expr) (text string) {
	switch e := expression.(type) {
	case *ast.BasicLit:
		text, _ = strconv.Unquote(e.Value)
	case *ast.BinaryExpr:
		text = literal(e.X) + literal(e.Y)
	}
	return text
}
