package grammar

import (
	"cmp"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"drawbridge/backend/engine"
	"drawbridge/backend/engine/sqltext"
	"drawbridge/backend/fault"
	"drawbridge/backend/policy"
)

func createRoutine(d engine.Dialect, spec engine.CreateSpec) (*engine.Creation, error) {
	rest, err := afterName(spec)
	if err != nil {
		return nil, err
	}
	sql := "CREATE " + strings.ToUpper(string(spec.Object.Kind)) + " " + engine.Qualified(d, spec.Object) + rest
	parsed, err := parseOne(sql)
	if err != nil {
		return nil, err
	}
	create := parsed.statements[0].GetCreateFunctionStmt()
	given, asked := option(create, "language").GetString_().GetSval(), strings.ToLower(spec.Language)
	if language := cmp.Or(given, asked, "sql"); !sqltext.InList("sql plpgsql", language) {
		return nil, fault.New(fault.Refused, "a routine can be written only in sql or plpgsql")
	} else if asked != "" && asked != language {
		return nil, fault.New(fault.Invalid, "the body says LANGUAGE %s, but language says %s", given, asked)
	} else if given == "" && create.GetSqlBody() == nil {
		spec.Body = rest + " LANGUAGE " + language
		return createRoutine(d, spec)
	}
	scope, err := checkOptions(create)
	if err != nil {
		return nil, err
	}
	body := sql
	if create.GetSqlBody() == nil {
		texts := option(create, "as").GetList().GetItems()
		if len(texts) != 1 {
			return nil, fault.New(fault.Invalid, "the routine has no body").
				WithHint("Write it as (arguments) RETURNS type AS $$ ... $$.")
		}
		body = texts[0].GetString_().GetSval()
	}
	w := &walker{body: true}
	w.routine(parsed.tokens, create, body)
	creation, err := w.creation(sql, body)
	if err == nil && create.GetSqlBody() == nil { // a parsed body is bound as it is created
		creation.Definition.Scope = scope
	}
	return creation, err
}

// afterName returns the text from the parameter list on, without a final semicolon.
func afterName(spec engine.CreateSpec) (string, error) {
	tokens, err := Syntax.Scan(spec.Body, sqltext.ClientLimits)
	if err != nil {
		return "", err
	}
	start, end := 0, len(tokens)-1
	if tokens.At(0).Is("create") {
		parsed, err := parseOne(spec.Body)
		if err != nil {
			return "", err
		}
		create := parsed.statements[0].GetCreateFunctionStmt()
		name := nameOf(create.GetFuncname())
		if create.GetReplace() {
			return "", fault.New(fault.Refused, "nothing is ever replaced").WithHint("Leave out OR REPLACE.")
		}
		if name.Object != spec.Object.Name || cmp.Or(name.Schema, spec.Object.Schema) != spec.Object.Schema ||
			create.GetIsProcedure() != (spec.Object.Kind == policy.Procedure) {
			return "", engine.CreatesAnother(spec.Object)
		}
		for start < end && !tokens[start].Is("(") {
			start++
		}
	}
	if !tokens.At(start).Is("(") {
		return "", fault.New(fault.Invalid,
			"the body must start with the parameter list, or be a whole CREATE statement").
			WithHint("Write it as (arguments) RETURNS type AS $$ ... $$.")
	}
	for tokens[end].Is(";") {
		end--
	}
	return spec.Body[tokens[start].Start:tokens[end].End], nil
}

// checkOptions refuses what would give a routine more power than its caller has, and returns its search path.
func checkOptions(create *ast.CreateFunctionStmt) (scope engine.Scope, err error) {
	for _, node := range create.GetOptions() {
		option := node.GetDefElem()
		set := option.GetArg().GetVariableSetStmt()
		switch {
		case sqltext.InList("as language volatility strict parallel cost rows", option.Defname):
		case sqltext.InList("security leakproof", option.Defname) && !option.Arg.GetBoolean().GetBoolval():
		case option.Defname == "security":
			return nil, fault.New(fault.Refused, "no routine is created with its definer's rights").
				WithHint("Leave out SECURITY DEFINER.")
		case set.GetName() == "search_path" && set.GetKind() == ast.VariableSetKind_VAR_SET_VALUE:
			scope = engine.Scope{"", ""}
			for _, schema := range set.Args {
				scope[1] += Quote(schema.GetAConst().GetSval().GetSval()) + ","
			}
		default:
			return nil, fault.New(fault.Refused, "a new routine cannot have this %s option",
				strings.ToUpper(option.Defname))
		}
	}
	return scope, nil
}
