package mysql

import (
	"strings"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

// Create implements engine.Creator.
func (d *dialect) Create(spec engine.CreateSpec) (*engine.Creation, error) {
	switch kind := spec.Object.Kind; kind {
	case policy.Table:
		return d.createTable(spec)
	case policy.View:
		return d.createView(spec)
	case policy.Function, policy.Procedure:
		return d.createRoutine(spec)
	default:
		return nil, fault.New(fault.Refused, "a %s cannot be created this way", kind)
	}
}

func (d *dialect) createTable(spec engine.CreateSpec) (*engine.Creation, error) {
	definition := &engine.Definition{}
	var parts []string
	for _, column := range spec.Columns {
		dataType, err := d.grammar().ColumnType(column)
		if err != nil {
			return nil, err
		}
		part := quote(column.Name) + " " + dataType
		if !column.Nullable || column.Identity {
			part += " NOT NULL"
		}
		if column.Identity {
			part += " AUTO_INCREMENT"
			if len(spec.PrimaryKey) == 0 || spec.PrimaryKey[0] != column.Name {
				part += " UNIQUE" // it must lead an index
			}
		}
		if column.Default != "" {
			value, isConstant, err := d.grammar().DefaultValue(column.Default, &definition.Names)
			if err != nil {
				return nil, err
			}
			isLarge := containsFold(dataType, "text") || containsFold(dataType, "blob") ||
				containsFold(dataType, "json")
			if !isConstant || isLarge { // as MySQL demands
				value = "(" + value + ")"
			}
			part += " DEFAULT " + value
		}
		parts = append(parts, part)
	}
	sql := engine.CreateTable(d, spec.Object, parts, spec.PrimaryKey)
	return &engine.Creation{SQL: sql, Definition: definition}, nil
}

func (d *dialect) createView(spec engine.CreateSpec) (*engine.Creation, error) {
	if _, err := d.Syntax().Scan(spec.Body, sqltext.ClientLimits); err != nil {
		return nil, err
	}
	statement, err := engine.ParseView(d, spec.Body)
	if err != nil {
		return nil, err
	}
	text, err := d.grammar().ViewQuery(spec.Body)
	if err != nil {
		return nil, err
	}
	definition := &engine.Definition{Text: text, Names: statement.Names, Digest: engine.Digest(text), Inlinable: true}
	sql := "CREATE SQL SECURITY INVOKER VIEW " + engine.Qualified(d, spec.Object) + " AS " + text
	return &engine.Creation{SQL: sql, Definition: definition}, nil
}

func (d *dialect) createRoutine(spec engine.CreateSpec) (*engine.Creation, error) {
	if spec.Language != "" && !strings.EqualFold(spec.Language, "sql") {
		return nil, fault.New(fault.Refused, "only routines in SQL can be created").WithHint("Leave the language out.")
	}
	header, body, err := d.grammar().NewRoutine(spec.Object, spec.Body)
	if err != nil {
		return nil, err
	}
	kind := strings.ToUpper(string(spec.Object.Kind))
	sql := "CREATE " + kind + " " + engine.Qualified(d, spec.Object) + " " + header + " " + body.Text
	return &engine.Creation{SQL: sql, Definition: body}, nil
}
