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

// sentenceSources are the files whose sentences an operator meets in the window. What only a client or a terminal
// reads is left out, and so are the engines: should such a message reach the window, it is shown in English under a
// translated headline.
var sentenceSources = []struct {
	glob   string
	except []string
	// reasonsOnly takes fault.Textf and leaves the errors, which are for clients.
	reasonsOnly bool
}{
	{glob: "app*.go"},
	{glob: "backend/admin/*.go", except: []string{"rulefile.go", "ruleimport.go", "ruletext.go"}},
	{glob: "backend/approval/inbox.go"},
	{glob: "backend/audit/verify.go"},
	{glob: "backend/change/*.go", reasonsOnly: true},
	{glob: "backend/clientconfig/launch.go"},
	{glob: "backend/gate/*.go", reasonsOnly: true},
	{glob: "backend/importer/importer.go"},
	{glob: "backend/link/*.go"},
	{glob: "backend/mcpserver/listen.go"},
	{glob: "backend/secret/*.go"},
	{glob: "backend/store/*.go"},
	{glob: "backend/undo/*.go"},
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
		paths, err := filepath.Glob(source.glob)
		if err != nil || len(paths) == 0 {
			t.Fatalf("%s matches no file (%v)", source.glob, err)
		}
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") || slices.Contains(source.except, filepath.Base(path)) {
				continue
			}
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
