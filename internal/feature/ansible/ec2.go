package ansible

import (
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/pattern"
	"github.com/cloudroster/roster/internal/base/tree"
)

func (t *translator) translateEC2() {
	t.copyList("regions", t.option("regions"))
	if t.provider.keys.get("regions") == nil {
		t.provider.set("regions", "all")
	}
	if node := t.option("region", "aws_region"); node != nil && t.option("regions") == nil {
		t.noteAt(node, "%s does not limit the listing, in Ansible or here; regions does", node.Key)
	}
	endpoint := t.option("endpoint_url", "aws_endpoint_url")
	if endpoint != nil && strings.Contains(endpoint.Text, "@") { // the URL contains credentials
		t.provider.keys.put("endpoint", t.secretFromEnv(endpoint))
	} else {
		t.copyOption("endpoint", endpoint)
	}
	t.copyOption("aws_profile", t.option("profile", "aws_profile"))
	t.copyOption("role_arn", t.option("assume_role_arn", "iam_role_arn"))
	t.awsKeys()
	// These options do not affect hosts, groups or connection variables.
	t.ignoreOptions("use_contrib_script_compatible_ec2_tag_keys", "route53_hostnames", "route53_excluded_zones")
	t.refuseIfOn("allow_duplicated_hosts", "use_ssm_inventory", "route53_enabled")
	if node := t.option("strict_permissions"); !t.isOn(node, true) {
		t.noteAt(node, "a region that denies the listing fails it; name such regions in exclude_regions")
	}
	if node := t.option("hostvars_prefix"); node != nil {
		t.symbols.prefix = node.Text
	}
	if node := t.option("hostvars_suffix"); node != nil {
		t.symbols.suffix = node.Text
	}
	filtered := t.ec2Filters()
	named := t.nameHosts([]string{"dns-name", "private-dns-name"}, ec2Names)
	t.setOnly(filtered, named)
	t.out.addGroup("aws_ec2", "driver=ec2")
}

func (t *translator) awsKeys() {
	t.awsKey("id", "AWS_ACCESS_KEY_ID", t.option("access_key", "aws_access_key", "aws_access_key_id"))
	t.awsKey("key", "AWS_SECRET_ACCESS_KEY", t.option("secret_key", "aws_secret_key", "aws_secret_access_key"))
	id := t.provider.keys.get("id")
	key := t.provider.keys.get("key")
	if id != nil && key == nil {
		t.provider.keys.put("key", fromEnv("AWS_SECRET_ACCESS_KEY"))
	}
	if id == nil && key != nil {
		t.provider.keys.put("id", fromEnv("AWS_ACCESS_KEY_ID"))
	}
	token := t.option("session_token", "aws_session_token")
	configHasKeys := id != nil || key != nil
	if token != nil && (configHasKeys || !readsEnv(token, "AWS_SESSION_TOKEN")) {
		t.addGap(token, "%s: a config takes no session token; "+
			"give roster all three values in AWS's usual variables, and leave out id and key", token.Key)
	}
}

// readsEnv reports whether an option is a lookup of the given environment variable.
func readsEnv(node *tree.Node, variable string) bool {
	v, err := optionValue(node)
	return err == nil && v.Tag == "!env" && v.Value == variable
}

// awsKey translates an access key or a secret key into a reference to the environment, and never copies the key itself.
// A key that is read from AWS's standard variable is left to the SDK, which also picks up a session token there.
func (t *translator) awsKey(key, standardVariable string, node *tree.Node) {
	if node == nil || readsEnv(node, standardVariable) {
		return
	}
	v, err := optionValue(node)
	if err != nil || v.Tag != "!env" {
		v = t.secretFromEnv(node)
	}
	t.provider.keys.put(key, v)
}

// filterFacts maps the name of an EC2 filter to the fact that it tests.
var filterFacts = map[string]string{
	"instance-id":        "instance_id",
	"instance-type":      "type",
	"image-id":           "image",
	"owner-id":           "account",
	"architecture":       "arch",
	"availability-zone":  "zone",
	"vpc-id":             "network",
	"subnet-id":          "subnet",
	"key-name":           "key_name",
	"private-ip-address": "private_ip",
	"ip-address":         "public_ip",
	"private-dns-name":   "private_dns",
	"dns-name":           "public_dns",
}

// ec2Names returns the candidate names for one entry of hostnames, such as "tag:Name" or "dns-name", best first.
func ec2Names(node *tree.Node) []value {
	if node.Kind == tree.Map {
		return prefixedNames(node)
	}
	source, letterCase, hasFilter := strings.Cut(textOf(node, ""), "|")
	source = strings.TrimSpace(source)
	letterCase = strings.TrimSpace(letterCase)
	var names []value
	switch keys, isTag := strings.CutPrefix(source, "tag:"); {
	case hasFilter && letterCase != "lower" && letterCase != "upper":
		abortf("of the filters, roster translates only lower and upper here")
	case hasFilter && slices.Contains([]string{"ip-address", "key-name"}, source):
		abortf("each instance that lacks that value would be named None")
	case isTag && (strings.Contains(keys, "=") || slices.Contains(strings.Split(keys, ","), "")):
		abortf("roster translates tag:KEY, but not tag:KEY=VALUE, which gives many instances one name")
	case isTag:
		for key := range strings.SplitSeq(keys, ",") {
			fact := "tag." + key
			if key == "Name" {
				fact = "cloud_name"
			}
			names = append(names, factValue(fact).inCase(letterCase))
		}
	case filterFacts[source] != "":
		names = append(names, factValue(filterFacts[source]).inCase(letterCase))
	case source == "public-ip-address":
		abortf("EC2 has no such field, " +
			"so the plugin merges instances into one host named public-ip-address; write ip-address")
	default:
		abortf("roster has no fact for %q; "+
			"where EC2 has no such field either, the plugin merges instances into one host of that name", source)
	}
	return names
}

// prefixedNames is like ec2Names for an entry that is a map of name, prefix and separator.
// A host that has no value for the prefix gets the name alone.
func prefixedNames(node *tree.Node) (all []value) {
	isUnknown := func(item *tree.Node) bool {
		return !slices.Contains([]string{"name", "prefix", "separator"}, item.Key)
	}
	if node.Get("name") == nil || slices.ContainsFunc(node.Items, isUnknown) {
		abortf("a map here has name, and may have prefix and separator")
	}
	names := ec2Names(node.Get("name"))
	separator := pattern.Pattern{{Text: textOf(node.Get("separator"), "_")}}
	var prefixes []value
	switch word := textOf(node.Get("prefix"), ""); {
	case word == "":
	case !mayBeEC2Filter(word): // the plugin uses such a prefix as plain text
		prefixes = []value{literal(word)}
	default:
		prefixes = ec2Names(node.Get("prefix"))
	}
	for _, name := range names {
		for _, prefix := range prefixes {
			all = append(all, value{kind: text, text: slices.Concat(prefix.text, separator, name.text)})
		}
		all = append(all, name)
	}
	return all
}

// mayBeEC2Filter reports whether word could be the name of an EC2 filter, including one that roster has no fact for.
func mayBeEC2Filter(word string) bool {
	oneWordFilters := []string{"hypervisor", "platform", "reason", "tenancy", "affinity"}
	return filterFacts[word] != "" || strings.ContainsAny(word, "-.:|") || slices.Contains(oneWordFilters, word)
}
