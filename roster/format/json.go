package format

import (
	"bufio"
	"fmt"

	"github.com/cloudroster/roster/internal/base/escape"
	"github.com/cloudroster/roster/internal/base/netname"
	"github.com/cloudroster/roster/internal/base/redact"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/roster"
)

const jsonHeader = `{"version": 1, "hosts": [`

// A jsonHost is one host in the JSON format. It has no field for a password or a passphrase.
// Cloud and Vars are free-form: see factsTree and tree.Node.
type jsonHost struct {
	Name       string         `json:"name"`
	Address    string         `json:"address,omitempty"`
	Port       int            `json:"port"`
	User       string         `json:"user,omitempty"`
	PrivateKey string         `json:"private_key,omitempty"`
	Sudo       *bool          `json:"sudo,omitempty"`
	SudoUser   string         `json:"sudo_user,omitempty"`
	Become     string         `json:"become,omitempty"`
	Raw        bool           `json:"raw,omitempty"`
	TTY        *bool          `json:"tty,omitempty"`
	Route      *roster.Route  `json:"route,omitempty"`
	SSHOptions []string       `json:"ssh_options,omitempty"`
	Cloud      any            `json:"cloud,omitempty"`
	Groups     []string       `json:"groups"`
	Vars       map[string]any `json:"vars"`
	// LeftOut is the reason why an instance cannot be used as a host.
	LeftOut string `json:"left_out,omitempty"`
}

// writeJSON puts each host on its own line, for diff and grep.
func writeJSON(w *bufio.Writer, hosts []*roster.Host, o Options) error {
	w.WriteString(jsonHeader)
	var a arena
	for i, h := range hosts {
		j := jsonHost{
			Name:       h.Name,
			Address:    h.Address,
			Port:       netname.Port(h.Port),
			User:       h.User(),
			PrivateKey: h.PrivateKey,
			Sudo:       h.Sudo,
			SudoUser:   h.SudoUser,
			Become:     h.Become,
			Raw:        h.Raw,
			TTY:        h.TTY,
			SSHOptions: h.SSHOptions,
			Groups:     append([]string{}, h.Groups...), // [] rather than null
			Vars:       map[string]any{},
			LeftOut:    h.Problem,
		}
		if vars, ok := withoutSecrets(h.Vars, o.Warn).Value().(map[string]any); ok {
			j.Vars = vars
		}
		if h.Instance != nil || len(h.Tags()) > 0 {
			a.reset()
			j.Cloud = a.factsTree(h, everyFact).Value()
		}
		route, err := o.portableRoute(h)
		if err != nil {
			return err
		}
		if !route.Direct() && h.Problem == "" {
			j.Route = &route
		}
		line, err := escape.JSON(j)
		if err != nil {
			return err
		}
		if i > 0 {
			w.WriteByte(',')
		}
		w.WriteByte('\n')
		w.Write(line)
	}
	w.WriteString("\n]}\n")
	return nil
}

// withoutSecrets returns a copy of d without the values that come from !env and are named like a secret.
// As with ssh_password, a program that reads the JSON does not need them.
func withoutSecrets(d *tree.Node, warn func(string)) *tree.Node {
	if d == nil || len(d.Items) == 0 {
		return d
	}
	kept := *d
	kept.Items = nil
	for _, item := range d.Items {
		if item.Origin.Env != "" && redact.IsSecretName(item.Key) {
			warn(fmt.Sprintf("the var %q is left out, because it is a secret from the environment", item.Key))
		} else {
			kept.Items = append(kept.Items, withoutSecrets(item, warn))
		}
	}
	return &kept
}
