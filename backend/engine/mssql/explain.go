package mssql

import (
	"context"
	"slices"
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/fault"
)

// explain gives a statement's estimated plan. The statement is sent only once the server has shown that it is
// returning plans in place of rows, and its parameters are declared without values, so that none is in the plan.
func (s *session) explain(ctx context.Context, statement statement, kind engine.Explain, sink engine.Sink) error {
	if s.writing {
		return fault.New(fault.Refused, "a plan cannot be given inside a write")
	}
	if err := s.Verify(ctx); err != nil {
		return err
	}
	setting, shown := "SHOWPLAN_ALL", []string{"StmtText", "EstimateRows", "TotalSubtreeCost"}
	if kind == engine.DiscreetPlan {
		setting, shown = "SHOWPLAN_TEXT", shown[:1]
	}
	steps, err := s.plan(ctx, setting, statement, shown)
	if err != nil {
		return err
	}
	if err := s.Verify(ctx); err != nil {
		return err
	}
	sink.Columns([]string{"plan", "estimated_rows", "subtree_cost"}[:len(shown)])
	for _, step := range steps {
		if !sink.Row(step) {
			break
		}
	}
	return nil
}

func (s *session) plan(
	ctx context.Context, setting string, statement statement, shown []string,
) ([][]engine.Cell, error) {
	defer s.discard() // surer than turning the setting off
	if err := s.exec(ctx, "SET "+setting+" ON;"); err != nil {
		return nil, err
	}
	planning := false
	err := s.send(ctx, "SELECT 1 AS probe;", nil, func(set *resultSet) error {
		planning = set.named("StmtText")
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !planning {
		return nil, fault.New(fault.Refused, "this server cannot give a plan without running the statement")
	}
	batch := statement.sql
	if statement.declarations != "" {
		batch = "DECLARE " + statement.declarations + ";\n" + batch
	}
	steps := &planSteps{shown: shown}
	err = s.send(ctx, batch+"\n;", nil, func(set *resultSet) error {
		streamRows(set, steps, 0)
		return nil
	})
	return steps.rows, err
}

// planSteps is a Sink that keeps some columns of a plan's operators, and leaves out the echo of each statement.
type planSteps struct {
	shown     []string
	positions []int
	rows      [][]engine.Cell
}

func (p *planSteps) Columns(names []string) {
	p.positions = p.positions[:0]
	for _, name := range p.shown {
		p.positions = append(p.positions, slices.Index(names, name))
	}
}

func (p *planSteps) Row(cells []engine.Cell) bool {
	if slices.Contains(p.positions, -1) {
		return true
	}
	if text := string(cells[p.positions[0]].Bytes); !strings.HasPrefix(strings.TrimLeft(text, " "), "|") {
		return true
	}
	row := make([]engine.Cell, len(p.positions))
	for i, position := range p.positions {
		row[i] = engine.Cell{Kind: cells[position].Kind, Bytes: slices.Clone(cells[position].Bytes)}
	}
	p.rows = append(p.rows, row)
	return true
}
