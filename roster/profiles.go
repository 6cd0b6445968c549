package roster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/providers"
)

// An ownProfile is the profile that an instance was created from.
type ownProfile struct {
	profile    *Profile
	confidence confidence
	// ambiguous is set instead of profile if the templates of several profiles fit, and their settings differ.
	ambiguous []*Profile
}

// A confidence says how an instance's own profile was identified. A greater value is more reliable.
type confidence int

const (
	notIdentified confidence = iota
	byTemplate               // the profile's Template fits the instance
	byProfileTag             // salt-cloud tagged the instance with the profile's name
	byEntry                  // the instance's entry in "hosts" names the profile
)

func (p *Profile) allowsProvider(name string) bool { return p.Provider == "" || p.Provider == name }

// ownProfile identifies the profile of an instance, by the most reliable method that gives an answer.
func (r *rules) ownProfile(c candidate) ownProfile {
	for _, e := range slices.Backward(c.entries) {
		if e.Profile != "" {
			return ownProfile{profile: r.profiles[e.Profile], confidence: byEntry}
		}
	}
	if p := r.profiles[c.host.Instance.Profile]; p != nil && p.allowsProvider(c.provider.Name) {
		return ownProfile{profile: p, confidence: byProfileTag}
	}
	fitting := slices.DeleteFunc(r.templates.candidates(c.host), func(p *Profile) bool {
		return !p.allowsProvider(c.provider.Name) || !p.Template.fits(c.host.Instance)
	})
	if len(fitting) == 0 {
		return ownProfile{}
	}
	differs := func(p *Profile) bool { return !r.templates.sameSettings(p, fitting[0]) }
	if slices.ContainsFunc(fitting[1:], differs) {
		return ownProfile{ambiguous: fitting}
	}
	return ownProfile{profile: fitting[0], confidence: byTemplate}
}

// markAmbiguous records that several profiles fit h, so that it gets none of them. overriding holds the layers that
// would override the settings of its own profile.
//
// Without the profile's user or key, a login merely fails, so the host gets a warning. Without the route, port or
// interface, a login could reach another machine, and without the vars a task would write default values. A host that
// depends on any of these settings gets a Problem, and is not used.
func (h *Host) markAmbiguous(ambiguous []*Profile, overriding []*Layer) {
	var names []string
	var layers []*Layer
	for _, p := range ambiguous {
		names = append(names, p.Name)
		layers = append(layers, p.Layers...)
	}
	message := fmt.Sprintf("profiles %s all fit and disagree, so none is used; "+
		"name one in a map, a hosts entry or a %s tag", strings.Join(names, ", "), providers.ProfileTag)
	undecided := func(isSet func(*Layer) bool) bool {
		return slices.ContainsFunc(layers, isSet) && !slices.ContainsFunc(overriding, isSet)
	}
	switch {
	case undecided(func(l *Layer) bool { return l.Route != nil }),
		undecided(func(l *Layer) bool { return l.Port != nil }),
		undecided(func(l *Layer) bool { return l.Interfaces != nil }),
		slices.ContainsFunc(layers, func(l *Layer) bool { return l.Vars != nil || l.VarsFrom != nil }):
		h.Cause = AmbiguousProfile
		h.Problem = message
	default:
		h.Warning = message
	}
}

// providerConfidence says how certain it is that the candidate's provider created the instance.
func (c candidate) providerConfidence() confidence {
	if c.own.profile == nil || c.own.profile.Provider != c.provider.Name {
		return notIdentified
	}
	return c.own.confidence
}

// applyProfiles records the profiles of h and returns their layers. Its own profile comes first, followed by each
// profile whose Match selects it.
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
	for _, p := range r.matchIndex.selecting(h) {
		if p.allowsProvider(h.Source.Provider) {
			apply(p)
		}
	}
	return layers
}

// A profileIndex associates a target with each profile, and finds the profiles whose target selects a host.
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
	for _, i := range x.index.Matching(subject{host: h}) {
		profiles = append(profiles, x.profiles[i])
	}
	return profiles
}

func (r *rules) indexProfiles() {
	r.templates = newTemplateIndex(r.config.Profiles)
	r.matchIndex = newProfileIndex(r.config.Profiles, func(p *Profile) *target.Target {
		if p.Match == nil {
			return nil
		}
		return r.targets[p.Match.Value]
	})
}
