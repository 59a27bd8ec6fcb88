package suite

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"drawbridge/backend/admin"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
	"drawbridge/backend/storage"
)

var scenarioCount atomic.Int64

// runner plays one scenario.
type runner struct {
	*product
	words      *strings.Replacer
	writes     []reply // that have not been undone
	remembered map[string][][]string
}

func newRunner(p *product) *runner {
	unique := strconv.FormatInt(scenarioCount.Add(1), 10)
	words := strings.NewReplacer("{schema}", p.db.Schema, "{unique}", unique, "{account}", p.db.Config.User)
	return &runner{product: p, words: words, remembered: map[string][][]string{}}
}

func (r *runner) run(s *scenario, engineNames []string) {
	for _, step := range s.steps {
		if !runsOn(step.engines, engineNames...) {
			continue
		}
		rest := r.words.Replace(step.rest)
		if r.arrange(step.word, rest) {
			if len(step.checks) > 0 {
				r.t.Fatalf("%s: this step has no reply to check", step.place)
			}
			continue
		}
		answer := r.act(step.word, rest)
		if problem := r.judge(step, answer); problem != "" {
			r.t.Errorf("%s: %s %.300s\n%s\nreply: %.1000s\naudit: %.600s",
				step.place, step.word, rest, problem, answer.text, r.lastRecord().Detail)
		}
	}
}

// arrange does a step that has no reply, and reports whether it was one.
func (r *runner) arrange(word, rest string) bool {
	first, tail, _ := strings.Cut(rest, " ")
	switch word {
	case "allow", "deny":
		last := strings.LastIndexByte(tail, ' ')
		r.rule(policy.Effect(word), first, tail[:last], tail[last+1:])
	case "hide", "mask":
		column, style, _ := strings.Cut(tail, " ")
		r.shield(policy.Shield{
			Treatment: policy.Treatment(word), Table: first, Column: column, Style: policy.Style(style),
		})
	case "filter":
		r.shield(policy.Shield{Treatment: policy.Filter, Table: first, Predicate: tail})
	case "forget":
		var changes admin.RuleChanges
		for _, entry := range must(r.admin.Entries(context.Background(), connectionName))(r.t) {
			changes.Remove = append(changes.Remove, entry.ID())
		}
		must(r.admin.ChangeRules(r.t.Context(), changes))(r.t)
	case "set":
		r.configure(func(c *storage.Connection) { decode(r.t, rest, c) })
	case "narrow":
		account := connectionTo(r.t, r.db.Narrow(r.t, strings.Split(rest, "; ")...))
		r.configure(func(c *storage.Connection) { c.User = account.User })
	case "operator":
		r.operator.answer = rest
	case "meanwhile":
		r.operator.meanwhile = func() { r.db.Exec(r.t, rest) }
	case "sql":
		r.db.Exec(r.t, rest)
	case "remember":
		r.remembered[rest] = r.db.Rows(r.t, rest)
	default:
		return false
	}
	return true
}

func (r *runner) act(word, rest string) reply {
	switch word {
	case "read":
		return r.read(rest)
	case "stored":
		return r.replyOf(object{"rows": r.db.Rows(r.t, rest)})
	case "unchanged":
		for sql, want := range r.remembered {
			if got := r.db.Rows(r.t, sql); !reflect.DeepEqual(got, want) {
				return r.failure(fault.New(fault.Changed, "%s gave %q, and now gives %q", sql, want, got))
			}
		}
		return r.replyOf(object{})
	case "undo-last":
		id, err := r.admin.LastWrite(r.t.Context(), connectionName)
		if err == nil {
			err = r.admin.UndoWrite(r.t.Context(), id)
		}
		if err != nil {
			return r.failure(fault.From(err))
		}
		return r.replyOf(object{})
	case "undo":
		if len(r.writes) == 0 {
			return r.failure(fault.New(fault.Invalid, "nothing was written"))
		}
		if err := r.undo(r.writes[len(r.writes)-1]); err != nil {
			return r.failure(fault.From(err))
		}
		r.writes = r.writes[:len(r.writes)-1]
		return r.replyOf(object{})
	}
	arguments := object{}
	decode(r.t, cmp.Or(rest, "{}"), &arguments)
	answer := r.call(r.t.Context(), word, arguments)
	if answer.wrote() {
		r.writes = append(r.writes, answer)
	}
	return answer
}

func (r *runner) replyOf(value any) reply {
	answer := reply{text: string(must(json.Marshal(value))(r.t))}
	decode(r.t, answer.text, &answer.json)
	return answer
}

func (r *runner) failure(err *fault.Error) reply {
	return r.replyOf(object{"error": object{"code": err.Code, "message": err.Error()}})
}

// judge returns what is wrong with a step's reply, or nothing.
func (r *runner) judge(step *line, answer reply) string {
	if step.word != "stored" && step.word != "unchanged" && containsFolded(answer.text, "canary") {
		return "the reply holds a canary"
	}
	if answer.code() != "" && !slices.ContainsFunc(step.checks, func(c *line) bool { return c.word == "fails" }) {
		return "it failed"
	}
	for _, c := range step.checks {
		rest := r.words.Replace(c.rest)
		if holds, got := r.holds(c.word, rest, answer); !holds {
			return fmt.Sprintf("want: %s %s%s", c.word, rest, got)
		}
	}
	return ""
}

// holds makes one check. got is what it looked at, unless that was the reply.
func (r *runner) holds(word, rest string, answer reply) (holds bool, got string) {
	var want any
	switch word {
	case "rows":
		decode(r.t, rest, &want)
		return reflect.DeepEqual(asText(answer.json["rows"]), asText(want)), ""
	case "has":
		decode(r.t, rest, &want)
		return includes(answer.json, want), ""
	case "fails":
		code, text, _ := strings.Cut(rest, " ")
		return answer.code() == code && containsFolded(answer.text, text), ""
	case "says", "omits":
		return containsFolded(answer.text, rest) == (word == "says"), ""
	case "reaches":
		reach := r.reach()
		return slices.Equal(reach, slices.Sorted(strings.FieldsSeq(rest))), fmt.Sprint("\nreach: ", reach)
	case "recorded":
		decode(r.t, rest, &want)
		record := r.replyOf(r.lastRecord())
		return includes(record.json, want), "\nrecord: " + record.text
	case "statement":
		return strings.Contains(r.lastRecord().SQL, rest), "\nstatement: " + r.lastRecord().SQL
	case "asked":
		if rest == "no" || r.operator.asked == nil {
			return rest == "no" && r.operator.asked == nil, ""
		}
		decode(r.t, rest, &want)
		request := r.replyOf(r.operator.asked)
		return includes(request.json, want), "\nrequest: " + request.text
	}
	return false, "\nthere is no such check"
}

// reach lists the objects of the last call's record, in order.
func (p *product) reach() (names []string) {
	for _, reached := range p.lastRecord().Objects {
		names = append(names, strings.TrimSuffix(reached.Name+":"+reached.Action.String(), ":select"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func containsFolded(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// asText evens out what differs between engines, such as whether a sum is an integer or a decimal.
func asText(rows any) (text [][]string) {
	list, _ := rows.([]any)
	for _, row := range list {
		var cells []string
		for _, cell := range row.([]any) {
			cells = append(cells, fmt.Sprint(cmp.Or[any](cell, "NULL")))
		}
		text = append(text, cells)
	}
	return text
}

func includes(got, want any) bool {
	switch want := want.(type) {
	case object:
		members, isObject := got.(object)
		for name, value := range want {
			if !includes(members[name], value) {
				return false
			}
		}
		return isObject
	case []any:
		elements, isArray := got.([]any)
		return isArray && slices.EqualFunc(elements, want, includes)
	}
	return got == want
}
