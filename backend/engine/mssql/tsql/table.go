package tsql

// tableDefinition reads the columns and constraints of a table variable or temporary table.
func (p *parser) tableDefinition() {
	p.expect("(")
	for p.tableElement(); p.Accept(",") && !p.Sees(")"); {
		p.tableElement()
	}
	p.expect(")")
}

func (p *parser) tableElement() {
	if p.token().isName() {
		p.name()
		if p.Accept("AS") {
			p.expression()
		} else {
			p.dataType()
		}
	} else if !p.constraint() {
		p.expected("a column")
	}
	for more := true; more; {
		more = p.constraint()
	}
}

func (p *parser) constraint() bool {
	switch {
	case p.nullability(), p.collation(), p.AcceptAny("PERSISTED", "ROWGUIDCOL", "SPARSE"):
	case p.Accept("CONSTRAINT"):
		p.name()
	case p.Accept("IDENTITY"):
		if p.Sees("(") {
			p.group(p.constant)
		}
	case p.Accept("DEFAULT"):
		p.expression()
	case p.Accept("CHECK"):
		p.parenthesised()
	case p.Accept("INDEX"):
		p.name()
		p.Accept("UNIQUE")
		p.indexRest()
	case p.Accept("PRIMARY", "KEY"), p.Accept("UNIQUE"):
		p.indexRest()
	default:
		return false
	}
	return true
}

func (p *parser) indexRest() {
	p.AcceptAny("CLUSTERED", "NONCLUSTERED")
	if p.Sees("(") {
		p.group(func() {
			p.name()
			p.AcceptAny("ASC", "DESC")
		})
	}
	if p.Accept("INCLUDE") {
		p.nameList()
	}
	if p.Accept("WHERE") {
		p.expression()
	}
	if p.Sees("WITH", "(") {
		p.Next()
		p.group(func() {
			if !p.Accept("FILLFACTOR") {
				p.name()
			}
			p.expect("=")
			if !p.AcceptAny("ON", "OFF") && !p.acceptClass(word) {
				p.constant()
			}
		})
	}
}
