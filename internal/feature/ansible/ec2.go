package ansible

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/pattern"
)

func (f *file) translateEC2() {
	f.copyList("regions", f.option("regions"))
	if f.keys.get("regions") == nil {
		f.set("regions", "all")
	}
	if d := f.option("region", "aws_region"); d != nil && f.option("regions") == nil {
		f.noteAt(d, "%s does not limit the listing, in Ansible or here; regions does", d.Key)
	}
	if d := f.option("endpoint_url", "aws_endpoint_url"); d != nil && strings.Contains(d.Text, "@") { // it holds a login
		f.keys.put("endpoint", f.secretFromEnv(d))
	} else {
		f.copyOption("endpoint", d)
	}
	f.copyOption("aws_profile", f.option("profile", "aws_profile"))
	f.copyOption("role_arn", f.option("assume_role_arn", "iam_role_arn"))
	f.awsKeys()
	// None of these changes a host, a group or a variable for connecting.
	f.option("use_contrib_script_compatible_ec2_tag_keys", "route53_hostnames", "route53_excluded_zones")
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
	id := f.keys.get("id")
	key := f.keys.get("key")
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

func readsEnv(d *tree.Node, variable string) bool {
	v, err := fixedValue(d)
	return err == nil && v.Tag == "!env" && v.Value == variable
}

// awsKey never copies a key.
// One that is read from its usual variable is left to the SDK, which also finds a session token there.
func (f *file) awsKey(key, usual string, d *tree.Node) {
	if d == nil || readsEnv(d, usual) {
		return
	}
	v, err := fixedValue(d)
	if err != nil || v.Tag != "!env" {
		v = f.secretFromEnv(d)
	}
	f.keys.put(key, v)
}

// filterFacts gives the fact that each of EC2's filters tests.
var filterFacts = map[string]string{
	"instance-id": "instance_id", "instance-type": "type", "image-id": "image", "owner-id": "account", "architecture": "arch",
	"availability-zone": "zone", "vpc-id": "network", "subnet-id": "subnet", "key-name": "key_name",
	"private-ip-address": "private_ip", "ip-address": "public_ip", "private-dns-name": "private_dns", "dns-name": "public_dns",
}

func ec2Names(d *tree.Node) []value {
	if d.Kind == tree.Map {
		return prefixedNames(d)
	}
	source, change, piped := strings.Cut(textOf(d, ""), "|")
	source = strings.TrimSpace(source)
	change = strings.TrimSpace(change)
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
func prefixedNames(d *tree.Node) (all []value) {
	if d.Get("name") == nil || slices.ContainsFunc(d.Items, func(item *tree.Node) bool {
		return !slices.Contains([]string{"name", "prefix", "separator"}, item.Key)
	}) {
		giveUp("a map here has name, and may have prefix and separator")
	}
	names := ec2Names(d.Get("name"))
	separator := pattern.Pattern{{Text: textOf(d.Get("separator"), "_")}}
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
