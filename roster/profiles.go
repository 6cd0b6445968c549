package roster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cloudroster/roster/providers"
)

// ownProfile is the profile that an instance was made from, and how sure that is.
type ownProfile struct {
	profile  *Profile
	evidence evidence
	warning  string
}

type evidence int

const (
	noEvidence evidence = iota
	byTemplate
	byMark
	byEntry
)

func (p *Profile) admits(provider string) bool { return p.Provider == "" || p.Provider == provider }

func (r *rules) ownProfile(s sighting) ownProfile {
	for _, e := range slices.Backward(s.entries) {
		if e.Profile != "" {
			return ownProfile{profile: r.profiles[e.Profile], evidence: byEntry}
		}
	}
	if p := r.profiles[s.host.Instance.Profile]; p != nil && p.admits(s.provider.Name) {
		return ownProfile{profile: p, evidence: byMark}
	}
	var fitting []*Profile
	for _, p := range r.Profiles {
		if p.Template != nil && p.admits(s.provider.Name) && p.Template.fits(s.host.Instance) {
			fitting = append(fitting, p)
		}
	}
	if len(fitting) == 0 {
		return ownProfile{}
	}
	if !slices.ContainsFunc(fitting[1:], func(p *Profile) bool { return !sameSettings(p.Layers, fitting[0].Layers) }) {
		return ownProfile{profile: fitting[0], evidence: byTemplate}
	}
	var names []string
	for _, p := range fitting {
		names = append(names, p.Name)
	}
	return ownProfile{warning: fmt.Sprintf("profiles %s all fit and disagree, so none is used; name one in a map, a hosts entry or a %s tag",
		strings.Join(names, ", "), providers.ProfileMark)}
}

// claim ranks the providers that see one instance.
func (s sighting) claim() evidence {
	if s.own.profile == nil || s.own.profile.Provider != s.provider.Name {
		return noEvidence
	}
	return s.own.evidence
}

func (t *Template) fits(in *providers.Instance) bool {
	for key, want := range t.Tags {
		if got, ok := in.Tags[key]; !ok || got != want {
			return false
		}
	}
	// GCE does not report an instance's image, and what is unknown contradicts nothing.
	return (t.Image == "" || in.Image == "" || t.Image == in.Image) &&
		(t.Size == "" || t.Size == in.Type) &&
		(t.Location == "" || t.Location == in.Region || t.Location == in.Zone)
}

func sameSettings(a, b []*Layer) bool { return maps.Equal(finalValues(a), finalValues(b)) }

// finalValues spells out what layers come to, for comparison alone.
func finalValues(layers []*Layer) map[string]string {
	values := map[string]string{}
	for _, layer := range layers {
		for _, s := range layer.settings() {
			values[s.key] = s.Value
		}
	}
	var h Host
	h.settle(layers)
	values["secrets"] = string(h.Password) + "\x00" + string(h.KeyPassphrase)
	values["salt"], values["vars"] = h.Salt.String(), h.Vars.String()
	return values
}

// applyProfiles records the profiles of h and returns their layers: its own first, then each that matches.
func (r *rules) applyProfiles(h *Host, own *Profile) []*Layer {
	var layers []*Layer
	apply := func(p *Profile) {
		layers = append(layers, p.Layers...)
		if !slices.Contains(h.Profiles, p.Name) {
			h.Profiles = append(h.Profiles, p.Name)
		}
	}
	if own != nil {
		apply(own)
	}
	for _, p := range r.Profiles {
		if p.Match != nil && p.admits(h.Source.Provider) && r.matches(p.Match.Value, h) {
			apply(p)
		}
	}
	return layers
}
