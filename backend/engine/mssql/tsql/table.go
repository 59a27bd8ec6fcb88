package tsql

// tableDefinition reads the columns and constraints of a table variable or temporary table.
func (p *parser) tableDefinition() {
	p.expect("(")
	for p.tableElement(); p.accept(",") && !p.sees(")"); {
		p.tableElement()
	}
	p.expect(")")
}

func (p *parser) tableElement() {
	if p.token().isName() {
		if p.name(); p.accept("AS") {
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
	case p.nullability(), p.collation(), p.acceptOne("PERSISTED", "ROWGUIDCOL", "SPARSE"):
	case p.accept("CONSTRAINT"):
		p.name()
	case p.accept("IDENTITY"):
		if p.sees("(") {
			p.group(p.constant)
		}
	case p.accept("DEFAULT"):
		p.expression()
	case p.accept("CHECK"):
		p.parenthesised()
	case p.accept("INDEX"):
		p.name()
		p.accept("UNIQUE")
		p.indexRest()
	case p.accept("PRIMARY", "KEY"), p.accept("UNIQUE"):
		p.indexRest()
	default:
		return false
	}
	return true
}

func (p *parser) indexRest() {
	if p.acceptOne("CLUSTERED", "NONCLUSTERED"); p.sees("(") {
		p.group(func() {
			p.name()
			p.acceptOne("ASC", "DESC")
		})
	}
	if p.accept("INCLUDE") {
		p.nameList()
	}
	if p.accept("WHERE") {
		p.expression()
	}
	if p.sees("WITH", "(") {
		p.next()
		p.group(func() {
			if !p.accept("FILLFACTOR") {
				p.name()
			}
			if p.expect("="); !p.acceptOne("ON", "OFF") && !p.acceptClass(word) {
				p.constant()
			}
		})
	}
}
