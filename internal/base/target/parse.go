package target

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// Parse reads a target. The caller checks its Facts and Groups against those that exist.
func Parse(s string) (*Target, error) {
	p := &parser{target: new(Target)}
	if err := p.parse(s); err != nil {
		return nil, fmt.Errorf("target %.80q: %w", s, err)
	}
	return p.target, nil
}

type parser struct {
	words        []word
	target       *Target
	depth        int
	negated      bool
	names, globs int // counted against the limits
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
	if len(p.words) > 0 && (p.words[0][:1].is("<") || p.words[0][:1].is(">")) {
		return errAgeForm
	}
	if len(p.words) > 0 {
		return fmt.Errorf(`%.40q needs "and" or "or", in lower case, before it; lists take commas and no spaces, and values with spaces need quotes`, p.words[0].String())
	}
	return nil
}

func (p *parser) at(keyword string) bool { return len(p.words) > 0 && p.words[0].is(keyword) }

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

func (p *parser) chain(operand func() (expr, error), more func() bool) ([]expr, error) {
	var operands []expr
	for again := true; again; again = more() {
		e, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, e)
	}
	return operands, nil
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
		return not{e, optional}, err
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
