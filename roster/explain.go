package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"

	"github.com/cloudroster/roster/internal/base/redact"
)

// An Explanation is one value of a host and how it came about. Secrets are hidden in it.
type Explanation struct {
	Key string
	Choice
	// Overrode lists the values that lost, the strongest first.
	Overrode []Choice
}

// A Choice is a value as one place gave it.
type Choice struct {
	Value string
	// Layer names the section, where that is known.
	Layer  string
	Origin Origin
}

type keyedChoice struct {
	key string
	Choice
}

// settings lists what the layer sets, under the keys of the config.
func (l *Layer) settings() []keyedChoice {
	return slices.Concat(
		choice(l, "ssh_username", l.Users), choice(l, "ssh_port", l.Port), choice(l, "private_key", l.PrivateKey),
		choice(l, "ssh_password", l.Password), choice(l, "priv_passwd", l.KeyPassphrase),
		choice(l, "ssh_interface", l.Interfaces), choice(l, "timeout", l.ConnectTimeout),
		choice(l, "sudo", l.Sudo), choice(l, "sudo_user", l.SudoUser), choice(l, "become", l.Become), choice(l, "tty", l.TTY),
		choice(l, "raw", l.Raw), choice(l, "route", l.Route), choice(l, "ssh_gateway_username", l.GatewayUser),
		choice(l, "ssh_gateway_port", l.GatewayPort), choice(l, "ssh_gateway_private_key", l.GatewayKey),
		choice(l, "instance_connect", l.InstanceConnect), choice(l, "ssh_config", l.SSHConfig),
		choice(l, "ssh_options", l.SSHOptions), choice(l, "tunnel_client", l.TunnelClient), choice(l, "ansible_omit", l.AnsibleOmit),
	)
}

func choice[T any](l *Layer, key string, s *Setting[T]) []keyedChoice {
	if s == nil {
		return nil
	}
	value := fmt.Sprint(s.Value)
	if list, ok := any(s.Value).([]string); ok {
		value = strings.Join(list, ", ")
	}
	return []keyedChoice{{key, Choice{value, l.Name, s.Origin}}}
}

// Explain returns the host's address, settings and data, each with its origin.
func (h *Host) Explain() []Explanation {
	var all []Explanation
	if h.Address != "" {
		all = append(all, Explanation{Key: "host", Choice: Choice{Value: h.Address, Origin: h.origin}})
	}
	add := func(key string, c Choice) {
		if i := slices.IndexFunc(all, func(e Explanation) bool { return e.Key == key }); i >= 0 {
			all[i].Overrode = append(all[i].Overrode, c)
		} else {
			all = append(all, Explanation{Key: key, Choice: c})
		}
	}
	routeFound := false
	var omitted []Explanation
	for _, layer := range slices.Backward(h.layers) {
		routeFound = routeFound || layer.Route != nil && layer.Route == h.routeSetting
		for _, s := range layer.settings() {
			if s.Origin.Env != "" && (s.key == "route" || s.key == "ssh_options") { // a command may hold a token
				s.Value = hidden
			}
			if s.key == "route" && !routeFound {
				s.key = "route (ignored)"
			}
			if s.key == "ansible_omit" { // these add up, so none overrides another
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

func explainData(path string, d *tree.Node) []Explanation {
	if d == nil {
		return nil
	}
	if d.Kind == tree.Map && (len(d.Items) > 0 || !strings.Contains(path, ".")) {
		var all []Explanation
		for _, item := range slices.SortedFunc(slices.Values(d.Items), func(a, b *tree.Node) int { return cmp.Compare(a.Key, b.Key) }) {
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

// holdsSecret takes whatever comes from the environment for one, since that is where secrets are kept.
func holdsSecret(d *tree.Node) bool {
	return d.Origin.Env != "" || slices.ContainsFunc(d.Items, func(item *tree.Node) bool { return redact.IsSecretName(item.Key) || holdsSecret(item) })
}
