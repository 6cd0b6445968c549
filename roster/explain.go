package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/base/tree"
)

// An Explanation is one value of a host and where it came from. Secrets are hidden in it.
type Explanation struct {
	Key string
	Choice
	// Overrode lists the values that this one overrode, from the highest precedence to the lowest.
	Overrode []Choice
}

// A Choice is one candidate for a value, and the place that set it.
type Choice struct {
	Value string
	// Layer names the section, where that is known.
	Layer  string
	Origin Origin
}

// A configValue is one setting of a layer as text, with its key in the config.
type configValue struct {
	key string
	Choice
}

// settings lists the values that the layer sets, other than Salt, Vars and VarsFrom.
func (l *Layer) settings() []configValue {
	return slices.Concat(
		valueIfSet(l, "ssh_username", l.Users),
		valueIfSet(l, "ssh_port", l.Port),
		valueIfSet(l, "private_key", l.PrivateKey),
		valueIfSet(l, "ssh_password", l.Password),
		valueIfSet(l, "priv_passwd", l.KeyPassphrase),
		valueIfSet(l, "ssh_interface", l.Interfaces),
		valueIfSet(l, "timeout", l.ConnectTimeout),
		valueIfSet(l, "sudo", l.Sudo),
		valueIfSet(l, "sudo_user", l.SudoUser),
		valueIfSet(l, "become", l.Become),
		valueIfSet(l, "tty", l.TTY),
		valueIfSet(l, "raw", l.Raw),
		valueIfSet(l, "route", l.Route),
		valueIfSet(l, "ssh_gateway_username", l.GatewayUser),
		valueIfSet(l, "ssh_gateway_port", l.GatewayPort),
		valueIfSet(l, "ssh_gateway_private_key", l.GatewayKey),
		valueIfSet(l, "instance_connect", l.InstanceConnect),
		valueIfSet(l, "ssh_config", l.SSHConfig),
		valueIfSet(l, "ssh_options", l.SSHOptions),
		valueIfSet(l, "tunnel_client", l.TunnelClient),
		valueIfSet(l, "ansible_omit", l.AnsibleOmit),
	)
}

// valueIfSet returns a list of one value, or nil if the setting is unset.
func valueIfSet[T any](l *Layer, key string, s *Setting[T]) []configValue {
	if s == nil {
		return nil
	}
	value := fmt.Sprint(s.Value)
	if list, ok := any(s.Value).([]string); ok {
		value = strings.Join(list, ", ")
	}
	return []configValue{{key: key, Choice: Choice{Value: value, Layer: l.Name, Origin: s.Origin}}}
}

// Explain returns the host's address, settings and data, each with its origin.
func (h *Host) Explain() []Explanation {
	var all []Explanation
	if h.Address != "" {
		all = append(all, Explanation{Key: "host", Choice: Choice{Value: h.Address, Origin: h.addressOrigin}})
	}
	add := func(key string, c Choice) {
		if i := slices.IndexFunc(all, func(e Explanation) bool { return e.Key == key }); i >= 0 {
			all[i].Overrode = append(all[i].Overrode, c)
		} else {
			all = append(all, Explanation{Key: key, Choice: c})
		}
	}
	// A route with a higher precedence than the one in use was skipped for this host. See Inventory.skipsRoute.
	routeFound := false
	var omitted []Explanation
	for _, layer := range slices.Backward(h.layers) {
		if layer.Route != nil && layer.Route == h.routeSetting {
			routeFound = true
		}
		for _, s := range layer.settings() {
			mayHoldCommand := s.key == "route" || s.key == "ssh_options"
			if mayHoldCommand && s.Origin.Env != "" { // a command from the environment may contain a token
				s.Value = hidden
			}
			if s.key == "route" && !routeFound {
				s.key = "route (ignored)"
			}
			if s.key == "ansible_omit" { // its values accumulate, so none overrides another
				omitted = append(omitted, Explanation{Key: s.key, Choice: s.Choice})
			} else {
				add(s.key, s.Choice)
			}
		}
	}
	if in := h.Instance; in != nil && in.Login.User != "" {
		add("ssh_username", Choice{Value: in.Login.User, Origin: Origin{File: in.Login.Basis}})
	}
	return slices.Concat(all, omitted, explainData("salt", h.Salt), explainData("vars", h.Vars))
}

// explainData returns an explanation for each leaf of d, under a dotted path such as "vars.db.port".
func explainData(path string, d *tree.Node) []Explanation {
	if d == nil {
		return nil
	}
	// An empty map is a leaf, unless it is the whole of "salt" or "vars".
	isRoot := !strings.Contains(path, ".")
	if d.Kind == tree.Map && (len(d.Items) > 0 || isRoot) {
		var all []Explanation
		byKey := func(a, b *tree.Node) int { return cmp.Compare(a.Key, b.Key) }
		for _, item := range slices.SortedFunc(slices.Values(d.Items), byKey) {
			// If a whole map was replaced, show each old value as overridden by the new one of the same key.
			if item.Overrode == nil && d.Overrode.Get(item.Key) != nil {
				item = tree.Override(d.Overrode.Get(item.Key), item)
			}
			all = append(all, explainData(path+"."+item.Key, item)...)
		}
		return all
	}
	show := func(d *tree.Node) Choice {
		if redact.IsSecretName(path) || holdsSecret(d) {
			return Choice{Value: hidden, Origin: d.Origin}
		}
		return Choice{Value: d.String(), Origin: d.Origin}
	}
	e := Explanation{Key: path, Choice: show(d)}
	for old := d.Overrode; old != nil; old = old.Overrode {
		e.Overrode = append(e.Overrode, show(old))
	}
	return []Explanation{e}
}

// holdsSecret reports whether d contains a key that is named like a secret, or a value from the environment.
// Every value from the environment counts, because that is where secrets are usually kept.
func holdsSecret(d *tree.Node) bool {
	return d.Origin.Env != "" || slices.ContainsFunc(d.Items, func(item *tree.Node) bool {
		return redact.IsSecretName(item.Key) || holdsSecret(item)
	})
}
