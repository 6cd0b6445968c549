package ansible

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// variables are a plugin's, by their paths, as far as roster has facts for them.
type variables map[string]result

var ec2Variables = variables{
	"instance_id": fixed(hole("instance_id")), "instance_type": fixed(hole("type")), "image_id": fixed(hole("image")),
	"owner_id": fixed(hole("account")), "architecture": fixed(hole("arch")), "vpc_id": fixed(hole("network")), "subnet_id": fixed(hole("subnet")),
	"placement.region": fixed(hole("region")), "placement.availability_zone": fixed(hole("zone")),
	"private_ip_address": fixed(hole("private_ip")), "private_dns_name": fixed(hole("private_dns")),
	"public_ip_address": optional("public_ip"), "key_name": optional("key_name"),
	"public_dns_name":    ifHas("public_dns", hole("public_dns"), literal("")),
	"platform":           onlyIf("platform", "windows"),
	"instance_lifecycle": onlyIf("lifecycle", "spot"),
	"state.name":         fixed(literal("running")),
	"tags":               fixed(value{kind: tagMap}),
}

var gceVariables = variables{
	"name": fixed(hole("cloud_name")), "id": fixed(hole("instance_id")), "zone": fixed(hole("zone")),
	"machineType": fixed(hole("type")), "project": fixed(hole("account")), "status": fixed(literal("RUNNING")),
	"networkInterfaces.0.networkIP":             fixed(hole("private_ip")),
	"networkInterfaces.0.accessConfigs.0.natIP": optional("public_ip"),
	"networkInterfaces.0.network.name":          fixed(hole("network")),
	"networkInterfaces.0.subnetwork.name":       optional("subnet"),
	"tags.items":                                ifHas("network_tag", value{kind: factList, text: hole("network_tag").text}, value{}),
	"labels":                                    ifHas(anyTag, value{kind: tagMap}, value{}),
}

func optional(fact string) result { return ifHas(fact, hole(fact), value{}) }

// onlyIf is for a field that EC2 leaves out unless it has one value.
func onlyIf(fact, word string) result {
	return result{{is(fact, word), literal(word)}, {isNot(fact, word), value{}}}
}

func tag(key string) result {
	if key == "" {
		giveUp("a tag's key is empty")
	}
	return optional("tag." + key)
}

// names are what the expressions of one file can use.
type names struct {
	variables variables
	// The plugin's variables have this prefix and suffix.
	prefix, suffix string
	composed       map[string]result
}

func (n names) variable(name string) result {
	composed, isComposed := n.composed[name]
	plain, hasPrefix := strings.CutPrefix(name, n.prefix)
	plain, hasSuffix := strings.CutSuffix(plain, n.suffix)
	own, known := n.variables.at(plain)
	if !known || !hasPrefix || !hasSuffix {
		own = fixed(value{})
		if !isComposed {
			giveUp("roster has no fact for the variable %s; if that is meant as text, it needs quotes of its own", name)
		}
	}
	if !isComposed {
		return own
	}
	return composed.then(func(v value) result {
		if v.broken() { // then it was never set
			return own
		}
		return fixed(v)
	})
}

func (vs variables) at(path string) (result, bool) {
	if r, ok := vs[path]; ok {
		return r, true
	}
	beneath := func(other string) bool { return strings.HasPrefix(other, path+".") }
	return fixed(value{kind: object, name: path}), slices.ContainsFunc(slices.Collect(maps.Keys(vs)), beneath)
}

func (n names) field(v value, key string) result {
	switch v.kind {
	case undefined, failed:
		return fixed(v)
	case tagMap:
		return tag(key)
	case object:
		if r, known := n.variables.at(v.name + "." + key); known {
			return r
		}
		giveUp("roster has no fact for %s.%s", v.name, key)
	}
	panic(untranslatable{errors.New("it takes a part of a text or a list")})
}
