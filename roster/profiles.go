package roster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// ownProfile is the profile that an instance was made from, and how sure that is.
type ownProfile struct {
	profile  *Profile
	evidence evidence
	// rivals are set, in place of profile, if several profiles fit and their settings differ.
	rivals []*Profile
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
	fitting := slices.DeleteFunc(r.templates.candidates(s.host), func(p *Profile) bool {
		return !p.admits(s.provider.Name) || !p.Template.fits(s.host.Instance)
	})
	if len(fitting) == 0 {
		return ownProfile{}
	}
	if !slices.ContainsFunc(fitting[1:], func(p *Profile) bool { return !r.templates.sameSettings(p, fitting[0]) }) {
		return ownProfile{profile: fitting[0], evidence: byTemplate}
	}
	return ownProfile{rivals: fitting}
}

// noteRivals records that several profiles fit h, so that it has none. stronger are the layers that outrank a profile.
//
// Without its user or key, a login only fails. Without its route or port it could reach another machine,
// and without its vars a task would write the defaults. So a host that needs one of those is not used.
func (h *Host) noteRivals(rivals []*Profile, stronger []*Layer) {
	var names []string
	var layers []*Layer
	for _, p := range rivals {
		names = append(names, p.Name)
		layers = append(layers, p.Layers...)
	}
	doubt := fmt.Sprintf("profiles %s all fit and disagree, so none is used; name one in a map, a hosts entry or a %s tag",
		strings.Join(names, ", "), providers.ProfileMark)
	undecided := func(isSet func(*Layer) bool) bool {
		return slices.ContainsFunc(layers, isSet) && !slices.ContainsFunc(stronger, isSet)
	}
	switch {
	case undecided(func(l *Layer) bool { return l.Route != nil }),
		undecided(func(l *Layer) bool { return l.Port != nil }),
		undecided(func(l *Layer) bool { return l.Interfaces != nil }),
		slices.ContainsFunc(layers, func(l *Layer) bool { return l.Vars != nil || l.VarsFrom != nil }):
		h.Cause = AmbiguousProfile
		h.Problem = doubt
	default:
		h.Warning = doubt
	}
}

// claim says how sure it is that the instance was made by this provider. The provider with the best claim keeps it.
func (s sighting) claim() evidence {
	if s.own.profile == nil || s.own.profile.Provider != s.provider.Name {
		return noEvidence
	}
	return s.own.evidence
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
	for _, p := range r.matched.selecting(h) {
		if p.admits(h.Source.Provider) {
			apply(p)
		}
	}
	return layers
}

// A profileIndex finds profiles by a target that each has.
type profileIndex struct {
	profiles []*Profile
	index    *target.Index
}

// newProfileIndex leaves out the profiles for which targetOf returns nil.
func newProfileIndex(all []*Profile, targetOf func(*Profile) *target.Target) (x profileIndex) {
	var targets []*target.Target
	for _, p := range all {
		if t := targetOf(p); t != nil {
			x.profiles = append(x.profiles, p)
			targets = append(targets, t)
		}
	}
	x.index = target.NewIndex(targets)
	return x
}

// selecting returns the profiles whose target selects h, in the config's order.
func (x profileIndex) selecting(h *Host) (profiles []*Profile) {
	for _, i := range x.index.Matching(subject{Host: h}) {
		profiles = append(profiles, x.profiles[i])
	}
	return profiles
}

func (r *rules) indexProfiles() {
	r.templates = newTemplateIndex(r.Profiles)
	r.matched = newProfileIndex(r.Profiles, func(p *Profile) *target.Target {
		if p.Match == nil {
			return nil
		}
		return r.targets[p.Match.Value]
	})
}
