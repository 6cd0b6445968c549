package ansible

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/spelling"
)

// variables maps the dotted path of each host variable of a plugin to its value.
// It holds only the variables that roster has a fact for.
type variables map[string]result

var ec2Variables = variables{
	"instance_id":                 required("instance_id"),
	"instance_type":               required("type"),
	"image_id":                    required("image"),
	"owner_id":                    required("account"),
	"architecture":                required("arch"),
	"vpc_id":                      required("network"),
	"subnet_id":                   required("subnet"),
	"placement.region":            required("region"),
	"placement.availability_zone": required("zone"),
	"private_ip_address":          required("private_ip"),
	"private_dns_name":            required("private_dns"),
	"public_ip_address":           optional("public_ip"),
	"key_name":                    optional("key_name"),
	"public_dns_name":             ifHas("public_dns", factValue("public_dns"), literal("")),
	"platform":                    onlyIf("platform", "windows"),
	"instance_lifecycle":          onlyIf("lifecycle", "spot"),
	"state.name":                  onAllHosts(literal("running")),
	"platform_details":            optional("platform_details"),
	"security_groups":             onAllHosts(value{kind: securityGroups}),
	"tags":                        onAllHosts(value{kind: tagMap}),
	"ec2_tags":                    onAllHosts(value{kind: tagMap}), // replaces tags from amazon.aws 11.2 on
}

var gceVariables = variables{
	"name":        required("cloud_name"),
	"id":          required("instance_id"),
	"zone":        required("zone"),
	"machineType": required("type"),
	"project":     required("account"),
	"status":      onAllHosts(literal("RUNNING")),
	"labels":      ifHas(anyTag, value{kind: tagMap}, value{kind: undefined}),
	"tags.items":  optionalList("network_tag"),

	"networkInterfaces.0.networkIP":             required("private_ip"),
	"networkInterfaces.0.accessConfigs.0.natIP": optional("public_ip"),
	"networkInterfaces.0.network.name":          required("network"),
	"networkInterfaces.0.subnetwork.name":       optional("subnet"),
}

// required is a variable for a fact that every instance has.
func required(fact string) result { return onAllHosts(factValue(fact)) }

// optional is a variable that is undefined on the hosts that lack the fact.
func optional(fact string) result { return ifHas(fact, factValue(fact), value{kind: undefined}) }

// optionalList is like optional, for a fact with several values.
func optionalList(fact string) result {
	return ifHas(fact, value{kind: factList, text: factValue(fact).text}, value{kind: undefined})
}

// onlyIf is a variable that EC2 leaves undefined unless the fact has one particular value.
func onlyIf(fact, word string) result {
	return result{
		{when: factIs(fact, word), value: literal(word)},
		{when: factIsNot(fact, word), value: value{kind: undefined}},
	}
}

func tag(key string) result {
	if key == "" {
		abortf("a tag's key is empty")
	}
	return optional("tag." + key)
}

// symbols are the variables that the expressions of one file can use.
type symbols struct {
	variables variables
	// others are the plugin's variables that roster has no fact for. A name that ends in '_' stands for all that start
	// with it. If others is nil, any name may be a variable.
	others []string
	// prefix and suffix surround the name of each of the plugin's variables: hostvars_prefix and hostvars_suffix.
	prefix, suffix string
	// composeVars are the variables that the option compose sets. They shadow the plugin's variables.
	composeVars map[string]result
	// composeNames also has the entries of compose that are secret, or were not translated.
	composeNames []string
}

// variable returns the value of a top-level variable. It calls note if there is no such variable.
func (sym symbols) variable(name string, note func(string)) result {
	fromCompose, inCompose := sym.composeVars[name]
	bareName, hasPrefix := strings.CutPrefix(name, sym.prefix)
	bareName, hasSuffix := strings.CutSuffix(bareName, sym.suffix)
	fromPlugin, known := sym.variables.at(bareName)
	if !known || !hasPrefix || !hasSuffix {
		exists := hasPrefix && hasSuffix && sym.isOther(bareName) || slices.Contains(ansibleNames, name)
		switch {
		case inCompose:
		case sym.others == nil || exists || slices.Contains(sym.composeNames, name):
			abortf("roster has no fact for the variable %s; if that is meant as text, it needs quotes of its own", name)
		default:
			note("there is no variable " + name + ", so Ansible skips what needs it, and so does roster; " + sym.advice(name))
		}
		fromPlugin = onAllHosts(value{kind: undefined})
	}
	if !inCompose {
		return fromPlugin
	}
	return fromCompose.flatMap(func(v value) result {
		if v.isUndefinedOrFailed() { // compose did not set the variable on these hosts
			return fromPlugin
		}
		return onAllHosts(v)
	})
}

// advice says what was probably meant by a variable that does not exist.
func (sym symbols) advice(name string) string {
	if nearest := spelling.Closest(name, slices.Sorted(maps.Keys(sym.variables))); nearest != "" {
		return "did you mean " + sym.prefix + nearest + sym.suffix + "?"
	}
	return "if that is meant as text, it needs quotes of its own"
}

func (sym symbols) isOther(name string) bool {
	return slices.ContainsFunc(sym.others, func(other string) bool {
		return other == name || strings.HasSuffix(other, "_") && strings.HasPrefix(name, other)
	})
}

// at returns the variable at a dotted path, and reports whether it exists.
// The start of a longer path, such as "placement", is an object.
func (vs variables) at(path string) (result, bool) {
	if r, ok := vs[path]; ok {
		return r, true
	}
	isField := func(other string) bool { return strings.HasPrefix(other, path+".") }
	hasFields := slices.ContainsFunc(slices.Collect(maps.Keys(vs)), isField)
	return onAllHosts(value{kind: object, name: path}), hasFields
}

// field evaluates v.key or v['key'].
func (sym symbols) field(v value, key string) result {
	switch v.kind {
	case undefined, failed:
		return onAllHosts(v)
	case tagMap:
		return tag(key)
	case object:
		if r, known := sym.variables.at(v.name + "." + key); known {
			return r
		}
		abortf("roster has no fact for %s.%s", v.name, key)
	}
	panic(untranslatable{errors.New("it indexes or slices a text or a list")})
}
