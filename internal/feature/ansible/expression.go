package ansible

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// maxExpression bounds the text of an expression, and so how deeply it can nest.
const maxExpression = 2000

// token leaves out backslashes, which Ansible's versions read differently.
var token = regexp.MustCompile(`^[\s\pZ]*('[^'\\]*'|"[^"\\]*"|\w+|[=!]=|[][().,|~+])[\s\pZ]*`)

// A reader works out one Jinja expression as it parses it. It gives up by a panic: see attempt.
type reader struct {
	names
	tokens []string
	// note is told of a slip that makes the expression do nothing in Ansible.
	note func(string)
}

func (n names) evaluate(expression string, note func(string)) result {
	if len(expression) > maxExpression {
		giveUp("it is past the limit of %d bytes", maxExpression)
	}
	r := &reader{names: n, note: note}
	for rest := expression; rest != ""; {
		m := token.FindStringSubmatch(rest)
		if m == nil {
			giveUp("roster does not translate the %.1q in it", strings.TrimSpace(rest))
		}
		r.tokens = append(r.tokens, m[1])
		rest = rest[len(m[0]):]
	}
	outcomes := r.choice()
	if len(r.tokens) > 0 {
		giveUp("roster does not translate what follows its first part")
	}
	return outcomes
}

// accept takes the tokens if they come next.
func (r *reader) accept(tokens ...string) bool {
	found := slices.Equal(r.tokens[:min(len(tokens), len(r.tokens))], tokens)
	if found {
		r.tokens = r.tokens[len(tokens):]
	}
	return found
}

func (r *reader) next() string {
	if len(r.tokens) == 0 {
		giveUp("it ends too soon")
	}
	first := r.tokens[0]
	r.tokens = r.tokens[1:]
	return first
}

func (r *reader) expect(token string) {
	if r.next() != token {
		giveUp("a %s is missing from it", token)
	}
}

// The methods from here on read ever tighter operators.

func (r *reader) choice() result {
	chosen := r.or()
	if !r.accept("if") {
		return chosen
	}
	test := r.or()
	if !r.accept("else") { // Jinja then gives a value of its own, which is neither undefined nor empty
		giveUp(`its "if" needs an "else"`)
	}
	return test.branch(giving(chosen), giving(r.choice()))
}

func (r *reader) or() result {
	left := r.and()
	for r.accept("or") {
		left = left.branch(fixed, giving(r.and()))
	}
	return left
}

func (r *reader) and() result {
	left := r.not()
	for r.accept("and") {
		left = left.branch(giving(r.not()), fixed)
	}
	return left
}

func (r *reader) not() result {
	if r.accept("not") {
		return r.not().negated()
	}
	left := r.join()
	switch {
	case r.accept("=="):
		return binary(left, r.join(), equal)
	case r.accept("!="):
		return binary(left, r.join(), equal).negated()
	case r.accept("in"):
		return binary(left, r.join(), contains)
	case r.accept("not", "in"):
		return binary(left, r.join(), contains).negated()
	}
	return left
}

func (r *reader) join() result {
	left := r.filtered()
	for r.accept("~") || r.accept("+") {
		left = binary(left, r.filtered(), joined)
	}
	return left
}

func (r *reader) filtered() result {
	left := r.path()
	for {
		switch {
		case r.accept("|"):
			name := r.next()
			args, _ := r.arguments()
			left = filter(left, name, args)
		case r.accept("is", "defined"), r.accept("is", "not", "undefined"):
			left = isDefined(left)
		case r.accept("is", "undefined"), r.accept("is", "not", "defined"):
			left = isDefined(left).negated()
		case r.accept("is"):
			giveUp(`of the tests, roster translates only "is defined"`)
		default:
			return left
		}
	}
}

func isDefined(r result) result {
	return r.then(func(v value) result {
		if v.kind == failed {
			return fixed(v)
		}
		return fixed(truth(v.kind != undefined))
	})
}

// mapMethods are those of Python's maps. After a dot, Jinja finds the method and not an item of that name.
var mapMethods = strings.Fields("items keys values get copy pop popitem update clear setdefault fromkeys")

func (r *reader) path() result {
	left := r.atom()
	for {
		switch {
		case r.accept("["):
			key := r.constant()
			r.expect("]")
			left = left.then(func(v value) result { return r.field(v, key) })
		case r.accept("."):
			left = r.attribute(left, r.next())
		default:
			return left
		}
	}
}

func (r *reader) attribute(of result, name string) result {
	if args, called := r.arguments(); called {
		return of.then(func(v value) result { return method(v, name, args) })
	}
	if slices.Contains(mapMethods, name) {
		r.note(fmt.Sprintf(".%s finds Python's method, so this does nothing in Ansible, nor here; ['%[1]s'] was probably meant", name))
		return fixed(value{kind: failed})
	}
	return of.then(func(v value) result { return r.field(v, name) })
}

func (r *reader) arguments() (args []result, called bool) {
	if !r.accept("(") {
		return nil, false
	}
	for !r.accept(")") {
		args = append(args, r.choice())
		r.accept(",")
	}
	return args, true
}

// constant reads a quoted text or a number.
func (r *reader) constant() string {
	v := r.atom()
	s, isFixed := v[0].literal()
	if !isFixed || len(v) > 1 {
		giveUp("it has a variable where roster translates only quoted text")
	}
	return s
}

var digits = regexp.MustCompile(`^(0|[1-9]\d*)$`)

func (r *reader) atom() result {
	switch word := r.next(); {
	case word == "(":
		inner := r.choice()
		r.expect(")")
		return inner
	case word == "[":
		return r.list()
	case word[0] == '\'' || word[0] == '"':
		return fixed(literal(word[1 : len(word)-1]))
	case digits.MatchString(word):
		return fixed(value{kind: number, text: literal(word).text})
	case slices.Contains([]string{"true", "True", "false", "False"}, word):
		return fixed(truth(strings.EqualFold(word, "true")))
	case word == "none" || word == "None":
		return fixed(value{kind: null})
	case word == "lookup":
		return r.lookup()
	default:
		return r.variable(word)
	}
}

func (r *reader) list() result {
	list := value{kind: fixedList}
	for !r.accept("]") {
		if len(r.tokens) > 0 && digits.MatchString(r.tokens[0]) {
			giveUp("it has a list of numbers")
		}
		list.items = append(list.items, r.constant())
		r.accept(",")
	}
	return fixed(list)
}

// lookup runs nothing: a variable of the environment is read only when the config is.
func (r *reader) lookup() result {
	r.expect("(")
	if kind := r.constant(); kind != "env" && kind != "ansible.builtin.env" {
		giveUp("of the lookups, roster translates only env")
	}
	r.expect(",")
	name := r.constant()
	r.expect(")")
	if !yamlfile.IsVariable(name) {
		giveUp("its lookup names no variable")
	}
	return fixed(value{kind: envValue, name: name})
}

var braces = regexp.MustCompile(`(?s)\{\{(.*?)\}\}`)

// template works out text that may hold {{ EXPRESSION }}.
func (n names) template(s string, note func(string)) result {
	switch between := braces.Split(s, -1); {
	case s == vaulted:
		giveUp("it is encrypted")
	case isTemplate(strings.Join(between, " ")):
		giveUp("roster does not translate Jinja's statements")
	case len(between) == 2 && between[0]+between[1] == "":
		return n.evaluate(braces.FindStringSubmatch(s)[1], note)
	}
	whole := fixed(literal(""))
	expressions := braces.FindAllStringSubmatch(s, -1)
	for i, plain := range braces.Split(s, -1) {
		whole = binary(whole, fixed(literal(plain)), joined)
		if i < len(expressions) {
			whole = binary(whole, n.evaluate(expressions[i][1], note), joined)
		}
	}
	return whole
}

func isTemplate(s string) bool { return strings.Contains(s, "{{") || strings.Contains(s, "{%") }

// fixedValue reads an option, which is one text for all hosts.
func fixedValue(d *tree.Node) (s scalar, err error) {
	err = attempt(func() {
		if d.Kind == tree.Map || d.Kind == tree.List || d.Kind == tree.Null {
			giveUp("it is not a single value")
		}
		s = names{}.template(d.Text, func(string) {})[0].scalar()
	})
	return s, err
}
