package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drawbridge/backend/gate"
	"drawbridge/backend/mcp/tools"
	"drawbridge/backend/testkit/testdb"
)

type scenario struct {
	file, title string
	engines     []string // nil for all
	steps       []*line
}

// line is a step, or a check of one.
type line struct {
	place      string
	word, rest string
	engines    []string
	checks     []*line
}

func runsOn(tags []string, names ...string) bool {
	return tags == nil || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(tags, name) })
}

func loadScenarios(t *testing.T, folder string) (scenarios []*scenario) {
	for _, path := range must(filepath.Glob(filepath.Join("testdata", folder, "*.txt")))(t) {
		var current *scenario
		var last *line
		var tags []string
		for i, text := range strings.Split(string(must(os.ReadFile(path))(t)), "\n") {
			word, rest, _ := strings.Cut(strings.TrimSpace(text), " ")
			next := &line{place: fmt.Sprintf("%s:%d", path, i+1), word: word, rest: rest, engines: tags}
			switch {
			case word == "" || word[0] == '#':
			case word == "==":
				title, only, _ := strings.Cut(rest, " | ")
				current = &scenario{
					file: strings.TrimSuffix(filepath.Base(path), ".txt"), title: title,
					engines: engineTags(t, next, only),
				}
				scenarios = append(scenarios, current)
				tags = nil
				last = nil
			case current == nil, last == nil && (word == "|" || text[0] == ' '):
				t.Fatalf("%s: this line belongs to nothing", next.place)
			case word == "on":
				tags = engineTags(t, next, rest)
			case word == "|":
				last.rest += "\n" + rest
			case text[0] == ' ':
				step := current.steps[len(current.steps)-1]
				step.checks = append(step.checks, next)
				last = next
			default:
				current.steps = append(current.steps, next)
				last = next
			}
		}
	}
	return scenarios
}

var knownTags = []string{
	"sqlite", "postgres", "postgres14+", "postgres15+", "postgres17+", "mysql", "mariadb", "mysql8+", "mssql",
}

// engineTags refuses a misspelt engine, whose steps would never run.
func engineTags(t *testing.T, at *line, text string) []string {
	if text == "" || text == "all" {
		return nil
	}
	for tag := range strings.FieldsSeq(text) {
		if !slices.Contains(knownTags, tag) {
			t.Fatalf("%s: there is no engine %q", at.place, tag)
		}
	}
	return strings.Fields(text)
}

// engineNames are the tags that a database answers to.
func engineNames(t *testing.T, db *testdb.Database) []string {
	switch {
	case db.Engine == "postgres":
		names := []string{"postgres"}
		const majors = "SELECT generate_series(12, current_setting('server_version_num')::int / 10000)"
		for _, major := range db.Rows(t, majors) {
			names = append(names, "postgres"+major[0]+"+")
		}
		return names
	case db.Engine != "mysql":
		return []string{db.Engine}
	case strings.Contains(db.Rows(t, "SELECT version()")[0][0], "MariaDB"):
		return []string{"mysql", "mariadb"}
	}
	return []string{"mysql", "mysql8+"}
}

func TestCases(t *testing.T) {
	scenarios := loadScenarios(t, "cases")
	onEveryEngine(t, func(t *testing.T, e engineUnderTest) {
		names := engineNames(t, e.open(t))
		for _, s := range scenarios {
			if runsOn(s.engines, names...) {
				t.Run(s.file+"/"+s.title, func(t *testing.T) { newRunner(newLibrary(t, e)).run(s, names) })
			}
		}
	})
}

func TestCasesCallEveryToolOnEveryEngine(t *testing.T) {
	listed := must(tools.List(t.Context(), newProduct(t, engines[0]).admin.Gate(), gate.Caller{}, false))(t)
	if len(listed) != 38 {
		t.Errorf("there are %d tools", len(listed))
	}
	scenarios := loadScenarios(t, "cases")
	for _, e := range engines {
		for _, tool := range listed {
			if !slices.ContainsFunc(scenarios, func(s *scenario) bool {
				return runsOn(s.engines, e.name) && slices.ContainsFunc(s.steps, func(step *line) bool {
					return step.word == tool.Name && runsOn(step.engines, e.name)
				})
			}) {
				t.Errorf("no case calls %s on %s", tool.Name, e.name)
			}
		}
	}
}
