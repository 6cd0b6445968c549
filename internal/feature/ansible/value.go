package ansible

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/pattern"
)

// A value is what an expression gives on some hosts.
type value struct {
	kind kind
	// text is that of a text or a number. For a factList it is one hole.
	text  pattern.Pattern
	truth bool
	items []string // of a fixedList
	// split cuts a factList's one value into several.
	split string
	// name is the path of an object, or the variable of an envValue.
	name string
}

type kind int

const (
	undefined kind = iota
	failed         // Ansible skips the entry for that host
	null
	boolean
	number
	text
	fixedList
	factList
	tagMap
	tagKeys
	object // such as placement, which is of use only for its fields
	envValue
)

// An outcome is a value, and the hosts that get it.
type outcome struct {
	when condition
	value
}

// A result holds outcomes of which each host gets exactly one.
type result []outcome

func fixed(v value) result { return result{{always, v}} }

func literal(s string) value {
	if s == "" {
		return value{kind: text}
	}
	return value{kind: text, text: pattern.Pattern{{Text: s}}}
}

func hole(fact string) value { return value{kind: text, text: pattern.Pattern{{Fact: fact}}} }

func truth(b bool) value { return value{kind: boolean, truth: b} }

// ifHas is one value for the hosts that have a fact, and another for the rest.
func ifHas(fact string, has, lacks value) result {
	return result{{is(fact, "*"), has}, {isNot(fact, "*"), lacks}}
}

func (v value) broken() bool { return v.kind == undefined || v.kind == failed }

// literal returns the text of a value that is the same on every host.
func (v value) literal() (string, bool) {
	s, fixed := v.text.Fill(func(string) []string { return nil })
	return s, fixed && (v.kind == text || v.kind == number)
}

// fact returns the name of the fact that v is, with nothing added or changed, or "".
func (v value) fact() string {
	if v.kind != text || len(v.text) != 1 || v.text[0].Case != "" {
		return ""
	}
	return v.text[0].Fact
}

// filled is the condition under which a host has every fact of v.
func (v value) filled() condition {
	c := always
	for _, fact := range v.text.Facts() {
		c = c.and(is(fact, "*"))
	}
	return c
}

// maxClauses bounds a result. It is far past what inventories hold.
const maxClauses = 128

// An untranslatable is the panic that ends the work on one expression. See attempt.
type untranslatable struct{ error }

func giveUp(format string, args ...any) { panic(untranslatable{fmt.Errorf(format, args...)}) }

// attempt returns the reason why work gave up, if it did.
func attempt(work func()) (err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case untranslatable:
			err = fault.error
		default:
			panic(fault)
		}
	}()
	work()
	return nil
}

// then replaces each outcome by those that next gives for its value.
func (r result) then(next func(value) result) (all result) {
	clauses := 0
	for _, first := range r {
		for _, second := range next(first.value) {
			when := first.when.and(second.when)
			clauses += len(when)
			same := slices.IndexFunc(all, func(o outcome) bool { return reflect.DeepEqual(o.value, second.value) })
			switch {
			case clauses > maxClauses:
				giveUp("it has too many cases; split it")
			case len(when) == 0:
			case same >= 0:
				all[same].when = all[same].when.or(when)
			default:
				all = append(all, outcome{when, second.value})
			}
		}
	}
	return all
}

// use is then, for an operation that fails on what is undefined.
func (r result) use(next func(value) result) result {
	return r.then(func(v value) result {
		if v.broken() {
			return fixed(value{kind: failed})
		}
		return next(v)
	})
}

// branch chooses by Python's idea of truth.
func (r result) branch(ifTrue, ifFalse func(value) result) result {
	return r.use(func(v value) result {
		return v.isTrue().then(func(b value) result {
			if b.truth {
				return ifTrue(v)
			}
			return ifFalse(v)
		})
	})
}

func giving(r result) func(value) result { return func(value) result { return r } }

func (r result) negated() result {
	return r.branch(giving(fixed(truth(false))), giving(fixed(truth(true))))
}

func (v value) isTrue() result {
	s, isFixed := v.literal()
	switch {
	case v.kind == boolean, v.kind == null:
		return fixed(truth(v.truth))
	case isFixed:
		return fixed(truth(s != "" && (v.kind == text || s != "0")))
	case v.kind == text && len(v.text) == 1 && strings.HasPrefix(v.text[0].Fact, "tag."):
		return matching(v.text[0].Fact, "?*")
	case v.kind == text && len(v.text) == 1: // only a tag can be empty
		return fixed(truth(true))
	}
	panic(untranslatable{errors.New("it tests a list, a map or joined text for truth")})
}

// matching is true on the hosts whose fact matches any of the globs.
func matching(fact string, globs ...string) result {
	yes := never
	no := always
	for _, pattern := range globs {
		yes = append(yes, is(fact, pattern)...)
		no = no.and(isNot(fact, pattern))
	}
	return result{{yes, truth(true)}, {no, truth(false)}}
}

// like tests a text against s. In each shape, % stands for s and the rest is a glob.
func (v value) like(s string, shapes ...string) result {
	if v.kind != text && v.kind != factList {
		giveUp("it takes something for text that is not")
	}
	globs := func(middle string) (all []string) {
		for _, shape := range shapes {
			all = append(all, strings.Replace(shape, "%", middle, 1))
		}
		return all
	}
	if own, isFixed := v.literal(); isFixed {
		return fixed(truth(slices.ContainsFunc(globs(glob.Escape(s)), func(pattern string) bool { return fits(pattern, own) })))
	}
	switch part := v.text[0]; {
	case len(v.text) > 1:
		giveUp("it compares joined text")
	case pattern.InCase(s, part.Case) != s:
		return fixed(truth(false))
	case part.Case != "":
		return matching(part.Fact, globs(inAnyCase(s))...)
	}
	return matching(v.text[0].Fact, globs(glob.Escape(s))...)
}

// inAnyCase returns a glob such as [Ww][Ee][Bb].
func inAnyCase(s string) (pattern string) {
	for _, r := range s {
		if upper, lower := unicode.ToUpper(r), unicode.ToLower(r); upper != lower {
			pattern += "[" + string(upper) + string(lower) + "]"
		} else {
			pattern += glob.Escape(string(r))
		}
	}
	return pattern
}
