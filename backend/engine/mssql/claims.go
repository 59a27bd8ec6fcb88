package mssql

import (
	"context"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/mssql/tsql"
	"drawbridge/backend/fault"
)

func claimQuestion(assumption tsql.Assumption) question {
	script := sameNameScript
	switch assumption.Claim {
	case tsql.ThisDatabase:
		script = thisDatabaseScript
	case tsql.NoFunction:
		script = noObjectScript
	case tsql.SameName, tsql.DifferentNames:
	}
	return question{script, assumption.Name, assumption.Other}
}

func (s *session) text(ctx context.Context, q question) (string, error) {
	return ask(ctx, s, q, func(document string) (string, error) { return document, nil })
}

func (s *session) holds(ctx context.Context, assumption tsql.Assumption) (bool, error) {
	answer, err := s.text(ctx, claimQuestion(assumption))
	return (answer == yes) != (assumption.Claim == tsql.DifferentNames), err
}

// checkAssumptions returns a refusal if something that the parser assumed of a text does not hold.
func (s *session) checkAssumptions(ctx context.Context, names *engine.Names) (*fault.Error, error) {
	for _, call := range names.Calls {
		assumption, is := call.Detail.(tsql.Assumption)
		if !is {
			continue
		}
		switch holds, err := s.holds(ctx, assumption); {
		case err != nil:
			return nil, err
		case holds:
		case assumption.Claim == tsql.ThisDatabase:
			return engine.OtherDatabase(), nil
		case assumption.Claim == tsql.NoFunction:
			return fault.New(fault.Refused, "a call could be to a column's method or to a function").
				WithHint("Give the table another alias."), nil
		default:
			return fault.New(fault.Refused, "a CTE or alias is spelled in two ways").
				WithHint("Spell it exactly as it was declared, capitals included."), nil
		}
	}
	return nil, nil
}

// checkedDefinition returns a definition as it is, or as unreadable if the parser assumed something wrongly.
func (s *session) checkedDefinition(ctx context.Context, definition *engine.Definition) (*engine.Definition, error) {
	if definition == nil {
		return nil, nil
	}
	refusal, err := s.checkAssumptions(ctx, &definition.Names)
	if refusal == nil {
		return definition, err
	}
	return &engine.Definition{
		Text: definition.Text, Scope: definition.Scope, Digest: definition.Digest, Unreadable: refusal.Error(),
	}, nil
}
