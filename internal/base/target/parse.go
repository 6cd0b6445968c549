package target

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// Parse parses a target. It does not check that the target's Facts and Groups exist; the caller must do that.
func Parse(s string) (*Target, error) {
	p := &parser{target: new(Target)}
	if err := p.parse(s); err != nil {
		return nil, fmt.Errorf("target %.80q: %w", s, err)
	}
	return p.target, nil
}

// A parser is a recursive descent parser for this grammar:
//
//	or    = and { "or" and }
//	and   = unary { [ "and" ] unary }    ("and" may be omitted only before "not" and "not?")
//	unary = ( "not" | "not?" ) unary | "(" or ")" | term
type parser struct {
	words   []word // the input that remains
	target  *Target
	negated bool // under an odd number of "not"

	// These are checked against the limits on one target.
	depth, nameCount, patternCount int
}

func (p *parser) parse(s string) (err error) {
	switch {
	case len(s) > maxBytes:
		return errTooLong
	case !utf8.ValidString(s):
		return errors.New("it is not UTF-8")
	}
	p.words, err = lex(s)
	if err != nil {
		return err
	}
	if len(p.words) == 0 {
		return errors.New("it is empty; write '*' for every host")
	}
	p.target.root, err = p.or()
	if err != nil {
		return err
	}
	if p.accept(")") {
		return errors.New("a ) has no (")
	}
	if len(p.words) == 0 {
		return nil
	}
	extra := p.words[0]
	if extra[:1].is("<") || extra[:1].is(">") { // as in "age > 30d"
		return errAgeForm
	}
	return fmt.Errorf(`%.40q needs "and" or "or", in lower case, before it; `+
		`lists take commas and no spaces, and values with spaces need quotes`, extra.String())
}

// at reports whether the next word is the keyword.
func (p *parser) at(keyword string) bool { return len(p.words) > 0 && p.words[0].is(keyword) }

// accept consumes the next word if it is the keyword, and reports whether it did.
func (p *parser) accept(keyword string) bool {
	found := p.at(keyword)
	if found {
		p.words = p.words[1:]
	}
	return found
}

func (p *parser) or() (expr, error) {
	operands, err := p.chain(p.and, func() bool { return p.accept("or") })
	if len(operands) == 1 {
		return operands[0], nil
	}
	return anyOf(operands), err
}

// and reads "a not b" as "a and not b", as Salt does.
func (p *parser) and() (expr, error) {
	operands, err := p.chain(p.unary, func() bool { return p.accept("and") || p.at("not") || p.at("not?") })
	if len(operands) == 1 {
		return operands[0], nil
	}
	return allOf(operands), err
}

// chain parses one operand, and then another for as long as more reports true.
func (p *parser) chain(operand func() (expr, error), more func() bool) ([]expr, error) {
	var operands []expr
	for {
		e, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, e)
		if !more() {
			return operands, nil
		}
	}
}

func (p *parser) unary() (expr, error) {
	p.depth++
	if p.depth > maxDepth {
		return nil, errTooDeep
	}
	defer func() { p.depth-- }()
	switch {
	case len(p.words) == 0:
		return nil, errors.New("it ends where a name or a fact should follow")
	case p.at("and"), p.at("or"), p.at(")"):
		return nil, fmt.Errorf("%q is where a name or a fact was expected", p.words[0].String())
	case p.at("not"), p.at("not?"):
		optional := p.at("not?")
		p.words = p.words[1:]
		p.negated = !p.negated
		e, err := p.unary()
		p.negated = !p.negated
		return not{operand: e, optional: optional}, err
	case p.accept("("):
		e, err := p.or()
		if err == nil && !p.accept(")") {
			err = errors.New(`a ( is not closed, or "and" or "or" is missing inside it`)
		}
		return e, err
	}
	w := p.words[0]
	p.words = p.words[1:]
	return p.term(w)
}
