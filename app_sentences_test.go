package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

var update = flag.Bool("update", false, "add the backend's new sentences to en-US.json, and drop old ones from every locale")

const (
	localeDir      = "frontend/src/locales"
	sentencePrefix = "go:"
)

// sentenceSources are the files whose sentences an operator commonly meets in the window. What only a client or a
// terminal reads is left out, and so are the engines and rare failures: in the window, such a message is shown in
// English under a translated headline.
var sentenceSources = []struct {
	dir, files string
	// reasonsOnly takes fault.Textf and leaves the errors, which are for clients.
	reasonsOnly bool
}{
	{dir: ".", files: "app*"},
	{dir: "backend/admin", files: "admin connection connectionimport grant propose rule token"},
	{dir: "backend/gate/approval", files: "inbox"},
	{dir: "backend/storage/audit", files: "verify"},
	{dir: "backend/admin/clientconfig", files: "launch"},
	{dir: "backend/gate", files: "*", reasonsOnly: true},
	{dir: "backend/connect/importer", files: "importer"},
	{dir: "backend/connect", files: "check failure file route sshlogin tls tunnel url"},
	{dir: "backend/mcp", files: "listen"},
	{dir: "backend/connect/secret", files: "keyring vault"},
	{dir: "backend/storage", files: "edit"},
	{dir: "backend/gate/undo", files: "*"},
}

func TestEverySentenceForTheWindowCanBeTranslated(t *testing.T) {
	formats := backendFormats(t)
	if *update {
		updateLocales(t, formats)
	}
	english := readLocale(t, filepath.Join(localeDir, "en-US.json"))
	const remedy = "run `go test . -run EverySentence -update`, then translate what it added"
	for _, format := range slices.Sorted(maps.Keys(formats)) {
		if english[sentencePrefix+format] == "" {
			t.Errorf("%s: en-US.json lacks %q; %s", formats[format], format, remedy)
		}
	}
	for key := range english {
		if format, isSentence := strings.CutPrefix(key, sentencePrefix); isSentence && formats[format] == "" {
			t.Errorf("the backend no longer says %q; %s", format, remedy)
		}
	}
}

func TestGoFormatsBecomeICUMessages(t *testing.T) {
	for format, want := range map[string]string{
		"rule %d of %s":          "rule {0} of {1}",
		"%q is 100%% wrong":      "“{0}” is 100% wrong",
		"%[2]s before %[1]s, %v": "{1} before {0}, {1}",
		"write ${NAME} for '%s'": "write $'{'NAME'}' for ’{0}’",
	} {
		if got := messageFor(format); got != want {
			t.Errorf("messageFor(%q) = %q, want %q", format, got, want)
		}
	}
}

// backendFormats maps each format to a file that uses it.
func backendFormats(t *testing.T) map[string]string {
	t.Helper()
	formats := map[string]string{}
	for _, source := range sentenceSources {
		for _, path := range sourceFiles(t, source.dir, source.files) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if format := formatIn(node, source.reasonsOnly); hasWords(format) {
					formats[format] = path
				}
			}
		}
	}
	return formats
}

func sourceFiles(t *testing.T, dir, patterns string) (paths []string) {
	t.Helper()
	for pattern := range strings.FieldsSeq(patterns) {
		found, err := filepath.Glob(filepath.Join(dir, pattern+".go"))
		if err != nil || len(found) == 0 {
			t.Fatalf("%s has no file %s.go (%v)", dir, pattern, err)
		}
		paths = append(paths, found...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") })
}

// formatIn returns the format of a call to fault.New, fault.Textf or WithHint.
func formatIn(node ast.Node, reasonsOnly bool) string {
	call, isCall := node.(*ast.CallExpr)
	if !isCall {
		return ""
	}
	function, isSelector := call.Fun.(*ast.SelectorExpr)
	if !isSelector {
		return ""
	}
	switch name := function.Sel.Name; {
	case name == "Textf", name == "WithHint" && !reasonsOnly:
		return constantText(call.Args[0])
	case name == "New" && fmt.Sprint(function.X) == "fault" && !reasonsOnly:
		return constantText(call.Args[1])
	}
	return ""
}

func constantText(expression ast.Expr) (text string) {
	switch e := expression.(type) {
	case *ast.BasicLit:
		text, _ = strconv.Unquote(e.Value)
	case *ast.BinaryExpr:
		if left, right := constantText(e.X), constantText(e.Y); left != "" && right != "" {
			text = left + right
		}
	}
	return text
}

var verbOrSyntax = regexp.MustCompile(`%(?:\[(\d+)\])?[-+#\d.]*([a-zA-Z%])|[{}]+|'`)

func hasWords(format string) bool {
	return strings.ContainsFunc(verbOrSyntax.ReplaceAllString(format, ""), unicode.IsLetter)
}

// messageFor spells a Go format as an ICU message whose arguments are numbered from zero.
func messageFor(format string) string {
	next := 0
	return verbOrSyntax.ReplaceAllStringFunc(format, func(found string) string {
		parts := verbOrSyntax.FindStringSubmatch(found)
		switch {
		case found == "'":
			return "’"
		case parts[2] == "":
			return "'" + found + "'"
		case parts[2] == "%":
			return "%"
		}
		if position, err := strconv.Atoi(parts[1]); err == nil {
			next = position - 1
		}
		next++
		if parts[2] == "q" {
			return fmt.Sprintf("“{%d}”", next-1)
		}
		return fmt.Sprintf("{%d}", next-1)
	})
}

func readLocale(t *testing.T, path string) (messages map[string]string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &messages)
	}
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return messages
}

// updateLocales keeps the English that is there, which may have been reworded for the window or given plurals.
func updateLocales(t *testing.T, formats map[string]string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(localeDir, "*.json"))
	for _, path := range paths {
		messages := readLocale(t, path)
		maps.DeleteFunc(messages, func(key, _ string) bool {
			format, isSentence := strings.CutPrefix(key, sentencePrefix)
			return isSentence && formats[format] == ""
		})
		for format := range formats {
			if filepath.Base(path) == "en-US.json" && messages[sentencePrefix+format] == "" {
				messages[sentencePrefix+format] = messageFor(format)
			}
		}
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(messages); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
