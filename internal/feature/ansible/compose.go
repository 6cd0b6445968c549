package ansible

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

func (f *file) compose() {
	f.keys.add("ansible_omit", roster.OmitProviderGroups)
	f.keys.add("ansible_omit", roster.OmitProfileGroups)
	composed := map[string]result{}
	for _, d := range f.entries(f.option("compose"), tree.Map) {
		if f.lacksQuotes(d) {
			f.noteAt(d, "%s has no quotes of its own, so it sets nothing in Ansible, nor here", d.Key)
			continue
		}
		f.evaluate(d, d.Text, func(r result) {
			f.setVariable(d, r)
			if !isSecretName(d.Key) { // otherwise the secret could end up in a keyed group's name
				composed[d.Key] = r
			}
		})
	}
	for _, own := range []string{roster.OmitHost, roster.OmitUser} {
		if composed[own] == nil {
			f.keys.add("ansible_omit", own)
		}
	}
	f.names.composed = composed
}

// bareText matches a path, or a word such as ubuntu or ec2-user. The plugins' variables
// have a '_' or a capital, or are among oneWordVariables.
var (
	bareText         = regexp.MustCompile(`^((~|\.{0,2})/[^\s'"]*|[a-z][a-z0-9]*(-[a-z0-9]+)*)$`)
	oneWordVariables = strings.Fields(`architecture hypervisor licenses monitoring operator placement platform state tags description disks
		fingerprint hostname id image kind labels metadata name params project scheduling status zone true false none omit`)
)

// lacksQuotes reports whether an entry of compose was meant as a literal, which Ansible passes over.
func (f *file) lacksQuotes(d *tree.Node) bool {
	if d.Kind != tree.String {
		return d.Kind != tree.Map && d.Kind != tree.List
	}
	_, isVariable := f.variables.at(strings.TrimSuffix(strings.TrimPrefix(d.Text, f.names.prefix), f.names.suffix))
	return bareText.MatchString(d.Text) && !isVariable && !slices.Contains(oneWordVariables, d.Text)
}

// setVariable makes its changes only once all of them are known to be possible.
func (f *file) setVariable(d *tree.Node, r result) {
	var changes []func()
	for _, o := range r {
		for _, edit := range f.editsFor(d, o) {
			match := everyHost
			if !edit.whereFilled || !o.when.coversAll(o.filled()) {
				match = o.when.mustTarget()
			}
			changes = append(changes, func() { edit.apply(f.settingsFor(match)) })
		}
	}
	for _, change := range changes {
		change()
	}
}

// An edit changes the settings of some hosts.
// WhereFilled is set if it does nothing to a host that lacks one of its facts.
type edit struct {
	apply       func(section)
	whereFilled bool
}

func omit(variable string) edit {
	return edit{apply: func(s section) { s.add("ansible_omit", variable) }}
}

// ownVariables gives, for each spelling of a connection variable, the one that roster writes from a host's settings.
var ownVariables = map[string]string{
	"ansible_host": roster.OmitHost, "ansible_ssh_host": roster.OmitHost, "ansible_user": roster.OmitUser, "ansible_ssh_user": roster.OmitUser,
	"ansible_ssh_private_key_file": roster.OmitKey, "ansible_private_key_file": roster.OmitKey, "ansible_port": "ansible_port",
	"ansible_ssh_port": "ansible_port",
}

// editsFor prefers a host setting, since roster's own logins use that too. If Ansible would not get
// the very same name and value from it, the variable is also written as a var.
func (f *file) editsFor(d *tree.Node, o outcome) (edits []edit) {
	own := ownVariables[d.Key]
	if o.broken() {
		if d.Key == roster.OmitHost || d.Key == roster.OmitUser {
			return []edit{omit(own)}
		}
		return nil
	}
	if options := loginOptions(d, o.value); options != nil {
		return []edit{{apply: func(s section) { putOptions(s, options) }}}
	}
	key, setting, exact := hostSetting(own, o.value)
	switch {
	case key != "":
		edits = append(edits, edit{apply: func(s section) { s.put(key, setting) }})
	case own != "" || loginVariable.MatchString(d.Key):
		f.noteAt(d, "%s goes to Ansible alone; roster's own logins follow its host settings, such as ssh_username, via and tunnel", d.Key)
	}
	if exact && own == d.Key {
		return edits
	}
	// The var must not meet roster's own variable, under either spelling. A port is written only if one is set.
	if clashes := own == d.Key || own == roster.OmitKey && key != ""; clashes && own != "ansible_port" {
		edits = append(edits, omit(own))
	}
	return append(edits, f.varEdit(d, o.value))
}

var loginVariable = regexp.MustCompile(`^ansible_(connection|password|ssh_(\w*args|port|pass\w*))$`)

// addressKinds gives the value of ssh_interface for each fact that is an address.
var addressKinds = map[string]string{"public_ip": "public_ips", "private_ip": "private_ips", "public_dns": "public_dns", "private_dns": "private_dns"}

// hostSetting returns the setting from which roster writes a variable, if there is one for v.
// Exact is set if it writes just v.
func hostSetting(variable string, v value) (key string, setting scalar, exact bool) {
	s, isFixed := v.literal()
	port, _ := strconv.ParseUint(s, 10, 16) // 0 is no port
	switch {
	case variable == roster.OmitHost && addressKinds[v.fact()] != "":
		return "ssh_interface", yamlfile.Node(addressKinds[v.fact()]), true
	case variable == roster.OmitUser && (isFixed && netname.IsUser(s) || v.kind == envValue):
		return "ssh_username", v.scalar(), true
	case variable == "ansible_port" && isFixed && port > 0 && port <= 65535:
		return "ssh_port", yamlfile.Node(port), true
	case variable == roster.OmitKey && isFixed && (filepath.IsAbs(s) || strings.HasPrefix(s, "~")):
		return "private_key", v.scalar(), s == filepath.Clean(s) && filepath.IsAbs(s)
	}
	return "", nil, false
}

func (f *file) varEdit(d *tree.Node, v value) edit {
	if v.kind == text && len(v.text.Facts()) > 0 {
		if isSecretName(d.Key) && v.fact() == "" {
			giveUp("a part of it may be a secret")
		}
		from := yamlfile.Node(spelledShort(v))
		return edit{func(s section) { s.child("vars_from").put(d.Key, from) }, true}
	}
	written := v.scalar()
	if (v.kind == text || v.kind == number) && isSecretName(d.Key) {
		written = f.secretFromEnv(d)
		f.note("gen writes secret variables into the inventory, so keep that file private")
	}
	return edit{apply: func(s section) { s.child("vars").put(d.Key, written) }}
}
