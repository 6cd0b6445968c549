package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/pattern"
	"github.com/cloudroster/roster/internal/target"
	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

func (f *file) translateEC2() {
	f.copyOption("regions", f.option("regions"))
	if f.keys.get("regions") == nil {
		f.set("regions", "all")
	}
	f.copyOption("endpoint", f.option("endpoint_url", "aws_endpoint_url"))
	f.copyOption("aws_profile", f.option("profile", "aws_profile"))
	f.copyOption("role_arn", f.option("assume_role_arn", "iam_role_arn"))
	f.awsKeys()
	// These change only where the regions are asked for, and variables other than those for connecting.
	f.option("region", "aws_region", "use_contrib_script_compatible_ec2_tag_keys", "route53_hostnames", "route53_excluded_zones")
	f.refuseIfOn("allow_duplicated_hosts", "use_ssm_inventory", "route53_enabled")
	if d := f.option("strict_permissions"); !f.isOn(d, true) {
		f.noteAt(d, "a region that denies the listing fails it; name such regions in exclude_regions")
	}
	if d := f.option("hostvars_prefix"); d != nil {
		f.names.prefix = d.Text
	}
	if d := f.option("hostvars_suffix"); d != nil {
		f.names.suffix = d.Text
	}
	f.setOnly(f.ec2Filters(), f.nameHosts([]string{"dns-name", "private-dns-name"}, ec2Names))
	f.addGroup("aws_ec2", "driver=ec2")
}

func (f *file) awsKeys() {
	f.awsKey("id", "AWS_ACCESS_KEY_ID", f.option("access_key", "aws_access_key", "aws_access_key_id"))
	f.awsKey("key", "AWS_SECRET_ACCESS_KEY", f.option("secret_key", "aws_secret_key", "aws_secret_access_key"))
	id, key := f.keys.get("id"), f.keys.get("key")
	if id != nil && key == nil {
		f.keys.put("key", fromEnv("AWS_SECRET_ACCESS_KEY"))
	}
	if id == nil && key != nil {
		f.keys.put("id", fromEnv("AWS_ACCESS_KEY_ID"))
	}
	if d := f.option("session_token", "aws_session_token"); d != nil && (id != nil || key != nil || !readsEnv(d, "AWS_SESSION_TOKEN")) {
		f.gap(d, "%s: a config takes no session token; give roster all three values in AWS's usual variables, and leave out id and key", d.Key)
	}
}

func readsEnv(d *roster.Data, variable string) bool {
	v, err := fixedValue(d)
	return err == nil && v.Tag == "!env" && v.Value == variable
}

// awsKey never copies a key. One that is read from its usual variable is left to the SDK, which also finds a session token there.
func (f *file) awsKey(key, usual string, d *roster.Data) {
	if d == nil || readsEnv(d, usual) {
		return
	}
	v, err := fixedValue(d)
	if err != nil || v.Tag != "!env" {
		v = f.secretFromEnv(d, usual)
	}
	f.keys.put(key, v)
}

// filterFacts gives the fact that each of EC2's filters tests.
var filterFacts = map[string]string{
	"instance-id": "instance_id", "instance-type": "type", "image-id": "image", "owner-id": "account", "architecture": "arch",
	"availability-zone": "zone", "vpc-id": "network", "subnet-id": "subnet", "key-name": "key_name",
	"private-ip-address": "private_ip", "ip-address": "public_ip", "private-dns-name": "private_dns", "dns-name": "public_dns",
}

func ec2Names(d *roster.Data) []value {
	if d.Kind == roster.Map {
		return prefixedNames(d)
	}
	source, change, piped := strings.Cut(textOf(d, ""), "|")
	source, change = strings.TrimSpace(source), strings.TrimSpace(change)
	var names []value
	switch keys, isTag := strings.CutPrefix(source, "tag:"); {
	case piped && change != "lower" && change != "upper":
		giveUp("of the filters, roster translates only lower and upper here")
	case piped && slices.Contains([]string{"ip-address", "key-name"}, source):
		giveUp("it would name each instance that lacks that value None")
	case isTag && (strings.Contains(keys, "=") || slices.Contains(strings.Split(keys, ","), "")):
		giveUp("roster translates tag:KEY, but not tag:KEY=VALUE, which gives many instances one name")
	case isTag:
		for key := range strings.SplitSeq(keys, ",") {
			names = append(names, hole(cmp.Or(map[string]string{"Name": "cloud_name"}[key], "tag."+key)).inCase(change))
		}
	case filterFacts[source] != "":
		names = append(names, hole(filterFacts[source]).inCase(change))
	case source == "public-ip-address":
		giveUp("EC2 has no such field, so the plugin merges instances into one host named public-ip-address; write ip-address")
	default:
		giveUp("roster has no fact for %q; where EC2 has no such field either, the plugin merges instances into one host of that name", source)
	}
	return names
}

// prefixedNames is for a map of name, prefix and separator. With no value for the prefix, the name stands alone.
func prefixedNames(d *roster.Data) (all []value) {
	if d.Get("name") == nil || slices.ContainsFunc(d.Items, func(item *roster.Data) bool {
		return !slices.Contains([]string{"name", "prefix", "separator"}, item.Key)
	}) {
		giveUp("a map here has name, and may have prefix and separator")
	}
	names, separator := ec2Names(d.Get("name")), pattern.Pattern{{Text: textOf(d.Get("separator"), "_")}}
	var prefixes []value
	switch word := textOf(d.Get("prefix"), ""); {
	case word == "":
	case filterFacts[word] == "" && !strings.ContainsAny(word, "-.:|") && !slices.Contains([]string{"hypervisor", "platform", "reason", "tenancy", "affinity"}, word):
		prefixes = []value{literal(word)} // it is none of EC2's filters, so the plugin takes it as text
	default:
		prefixes = ec2Names(d.Get("prefix"))
	}
	for _, name := range names {
		for _, prefix := range prefixes {
			all = append(all, value{kind: text, text: slices.Concat(prefix.text, separator, name.text)})
		}
		all = append(all, name)
	}
	return all
}

// ec2Filters returns a target for what the three options for filters select.
func (f *file) ec2Filters() string {
	var included, excluded []string
	maps := f.entries(f.option("include_filters"), roster.List)
	if d := f.option("filters"); d != nil && (d.Kind != roster.Map || len(d.Items) > 0) {
		maps = slices.Insert(maps, 0, d)
	}
	for _, d := range maps {
		included = append(included, f.filterMap(d, everyHost))
		if states := yamlfile.OneOrMore(d.Get("instance-state-name")); len(states) != 1 || states[0].Text != "running" {
			f.note(stoppedNote)
		}
	}
	if len(maps) == 0 {
		included = []string{everyHost}
		f.note(stoppedNote)
	}
	for _, d := range f.entries(f.option("exclude_filters"), roster.List) {
		excluded = append(excluded, f.filterMap(d, noHost))
	}
	return allOf(anyOf(included...), not(anyOf(excluded...)))
}

// filterMap returns a target for the running instances that pass all of a map's filters. InGaps stands for a filter that is left out.
func (f *file) filterMap(m *roster.Data, inGaps string) string {
	if m.Kind != roster.Map {
		f.gap(m, "%s must hold a map of filters; without it, roster would list more hosts than the plugin did", m.Key)
		return inGaps
	}
	var terms []string
	for _, d := range m.Items {
		term := inGaps
		if err := attempt(func() { term = ec2Filter(d) }); err != nil {
			f.gapFor(d, fmt.Errorf("%w; without this filter, roster would list more hosts than the plugin did", err))
		}
		terms = append(terms, term)
	}
	return allOf(terms...)
}

func ec2Filter(d *roster.Data) string {
	globs := filterGlobs(d)
	onlyFor := func(word, target string) string {
		if slices.ContainsFunc(globs, func(glob string) bool { return fits(glob, word) }) {
			return target
		}
		return noHost
	}
	switch key, isTag := strings.CutPrefix(d.Key, "tag:"); {
	case isTag && key != "" && !strings.ContainsAny(key, "*?"):
		return factTerm("tag."+key, globs...)
	case filterFacts[d.Key] != "":
		return factTerm(filterFacts[d.Key], globs...)
	case d.Key == "instance-state-name":
		return onlyFor("running", everyHost)
	case d.Key == "platform":
		return onlyFor("windows", "platform=windows")
	case d.Key == "instance-lifecycle" && slices.Equal(globs, []string{"spot"}):
		return "lifecycle=spot"
	case slices.ContainsFunc(globs, target.IsGlob):
	case d.Key == "instance.group-id", d.Key == "instance.group-name":
		return factTerm("security_group", globs...)
	case d.Key == "tag-key":
		var terms []string
		for _, key := range globs {
			terms = append(terms, factTerm("tag."+key, "*"))
		}
		return anyOf(terms...)
	}
	panic(untranslatable{errors.New("roster has no fact to test this with")})
}

func filterGlobs(d *roster.Data) (globs []string) {
	for _, item := range yamlfile.OneOrMore(d) {
		s := textOf(item, "")
		switch {
		case item.Kind == roster.Bool:
			s = strconv.FormatBool(item.True())
		case item.Kind == roster.Number && !digits.MatchString(s):
			giveUp("YAML reads %s as a number, and changes it; put it in quotes", s)
		case isTemplate(s):
			giveUp("a filter cannot take its value from a template")
		case strings.ContainsAny(s, `?\`):
			giveUp("of EC2's wildcards, roster translates only *")
		}
		globs = append(globs, strings.ReplaceAll(s, "[", "[[]"))
	}
	if len(globs) == 0 {
		giveUp("it has no value")
	}
	return globs
}
