package ansible

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/pattern"
)

// needText returns an argument that must be the same text on every host.
func needText(v value) string {
	s, isFixed := v.literal()
	if !isFixed || v.kind != text {
		giveUp("it needs quoted text where it has something else")
	}
	return s
}

func equal(a, b value) result {
	if _, isFixed := a.literal(); isFixed {
		a, b = b, a
	}
	switch {
	case a.kind > text || b.kind > text:
		giveUp("it compares a list, a map or a lookup")
	case a.kind == text && b.kind == text:
		return a.like(needText(b), "%")
	}
	return fixed(truth(a.kind == b.kind && a.truth == b.truth && slices.Equal(a.text, b.text)))
}

// contains is Jinja's "in".
func contains(item, container value) result {
	switch container.kind {
	case fixedList:
		found := fixed(truth(false))
		for _, s := range container.items {
			found = found.branch(fixed, giving(equal(item, literal(s))))
		}
		return found
	case tagMap, tagKeys:
		return matching("tag."+needText(item), "*")
	case factList:
		return container.hasItem(needText(item))
	}
	return container.like(needText(item), "*%*")
}

func (v value) hasItem(s string) result {
	switch comma := glob.Escape(v.split); {
	case v.split == "":
		return v.like(s, "%")
	case len(v.split) > 1 || v.split == "%":
		giveUp("it looks among the parts of a text split by %q", v.split)
	case !strings.Contains(s, v.split):
		return v.like(s, "%", "%"+comma+"*", "*"+comma+"%", "*"+comma+"%"+comma+"*")
	}
	return fixed(truth(false))
}

func joined(a, b value) result {
	if a.kind != text || b.kind != text {
		giveUp("it joins what is not text")
	}
	return fixed(value{kind: text, text: slices.Concat(a.text, b.text)})
}

// binary applies an operator that needs both its sides.
func binary(left, right result, operator func(a, b value) result) result {
	return left.use(func(a value) result { return right.use(func(b value) result { return operator(a, b) }) })
}

// filter applies one of Jinja's filters. All but default leave an undefined value undefined.
func filter(r result, name string, args []result) result {
	if name == "default" || name == "d" {
		return withDefault(r, args)
	}
	return r.then(func(v value) result {
		switch {
		case name == "lower", name == "upper", name == "split":
			return method(v, name, args)
		case name != "list" && name != "string":
		case v.broken(), name == "list" && v.kind == factList, name == "string" && v.kind == text:
			return fixed(v)
		case name == "list" && v.kind == tagMap:
			return fixed(value{kind: tagKeys})
		}
		panic(untranslatable{fmt.Errorf("roster does not translate the filter %s here", name)})
	})
}

func withDefault(r result, args []result) result {
	if len(args) > 2 {
		giveUp("default has too many arguments")
	}
	args = append(args, []result{fixed(literal("")), fixed(truth(false))}[len(args):]...)
	return r.then(func(v value) result {
		switch v.kind {
		case undefined:
			return args[0]
		case failed:
			return fixed(v)
		}
		return args[1].branch(func(value) result { return fixed(v).branch(fixed, giving(args[0])) }, giving(fixed(v)))
	})
}

// method calls one of Python's methods on a text or on the tags.
func method(v value, name string, args []result) result {
	withText := func(do func(string) result) result {
		return args[0].use(func(arg value) result { return do(needText(arg)) })
	}
	switch {
	case v.broken():
		return fixed(v)
	case v.kind == tagMap && name == "get" && (len(args) == 1 || len(args) == 2):
		return withText(func(key string) result { return withDefault(tag(key), append(args, fixed(value{kind: null}))[1:2]) })
	case v.kind != text:
	case (name == "lower" || name == "upper") && len(args) == 0:
		return fixed(v.inCase(name))
	case len(args) != 1:
	case name == "startswith":
		return withText(func(s string) result { return v.like(s, "%*") })
	case name == "endswith":
		return withText(func(s string) result { return v.like(s, "*%") })
	case name == "split":
		return withText(v.splitAt)
	}
	panic(untranslatable{fmt.Errorf("roster does not translate %s() here", name)})
}

func (v value) inCase(letterCase string) value {
	v.text = slices.Clone(v.text)
	for i, part := range v.text {
		v.text[i] = pattern.Part{Text: pattern.InCase(part.Text, letterCase)}
		if part.Fact != "" {
			v.text[i] = pattern.Part{Fact: part.Fact, Case: letterCase}
		}
	}
	return v
}

func (v value) splitAt(separator string) result {
	s, isFixed := v.literal()
	switch {
	case separator == "" || !isFixed && len(v.text) > 1:
		giveUp("it splits joined text, or splits at nothing")
	case isFixed:
		return fixed(value{kind: fixedList, items: strings.Split(s, separator)})
	}
	return fixed(value{kind: factList, text: v.text, split: separator})
}
