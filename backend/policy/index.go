package policy

import (
	"slices"
	"strings"
)

// ruleIndex indexes rules by a literal prefix or suffix of their patterns, so that a decision checks only a few.
type ruleIndex struct {
	buckets map[anchor][]*Rule
	shapes  []shape
	allowed Action
}

type end uint8

const (
	nameStart end = iota
	nameEnd
	schemaStart
	schemaEnd
)

type anchor struct {
	end  end
	text string
}

// shape is an end and a length that some anchor has.
type shape struct {
	end    end
	length int
}

func (x *ruleIndex) add(rule *Rule) {
	if rule.Effect == Allow {
		x.allowed |= rule.Actions
	}
	anchors := anchorsOf(rule.Name, nameStart, nameEnd)
	if rule.Kind.InSchema() {
		anchors = append(anchors, anchorsOf(rule.Schema, schemaStart, schemaEnd)...)
	}
	var best anchor // the empty anchor is on every name
	for _, candidate := range anchors {
		if candidate.text != "" && (best.text == "" || len(x.buckets[candidate]) < len(x.buckets[best])) {
			best = candidate
		}
	}
	x.buckets[best] = append(x.buckets[best], rule)
	if s := (shape{best.end, len(best.text)}); !slices.Contains(x.shapes, s) {
		x.shapes = append(x.shapes, s)
	}
}

func anchorsOf(pattern string, first, last end) []anchor {
	pieces := strings.Split(strings.ToLower(pattern), "*")
	return []anchor{{first, pieces[0]}, {last, pieces[len(pieces)-1]}}
}

func (x *ruleIndex) matching(o Object, into []*Rule) []*Rule {
	if x == nil {
		return into
	}
	name, schema := strings.ToLower(o.Name), strings.ToLower(o.Schema)
	for _, s := range x.shapes {
		text := name
		if s.end >= schemaStart {
			text = schema
		}
		switch {
		case s.length > len(text):
			continue
		case s.end == nameStart || s.end == schemaStart:
			text = text[:s.length]
		default:
			text = text[len(text)-s.length:]
		}
		for _, rule := range x.buckets[anchor{s.end, text}] {
			if rule.Matches(o) {
				into = append(into, rule)
			}
		}
	}
	if o.AnyHost {
		o.Name += "@%"
		o.AnyHost = false
		into = append(into, slices.DeleteFunc(x.matching(o, nil), func(r *Rule) bool { return r.Effect == Allow })...)
	}
	return into
}
