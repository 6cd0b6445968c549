package roster

import (
	"maps"
	"strings"

	"github.com/cloudroster/roster/internal/base/target"
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/providers"
)

// fits reports whether the instance could have been created from t.
func (t *Template) fits(in *providers.Instance) bool {
	for key, want := range t.Tags {
		if got, ok := in.Tags[key]; !ok || got != want {
			return false
		}
	}
	// Some clouds do not report an instance's image, and an unknown image contradicts no template.
	imageFits := t.Image == "" || in.Image == "" || t.Image == in.Image
	sizeFits := t.Size == "" || t.Size == in.Type
	locationFits := t.Location == "" || t.Location == in.Region || t.Location == in.Zone
	return imageFits && sizeFits && locationFits
}

// A templateIndex finds the profiles whose template may fit an instance.
type templateIndex struct {
	withImage    profileIndex // for instances whose image is known
	withoutImage profileIndex // for the other instances
	// values caches the finalValues of each profile.
	values map[*Profile]map[string]string
}

func newTemplateIndex(profiles []*Profile) templateIndex {
	return templateIndex{
		withImage:    newProfileIndex(profiles, func(p *Profile) *target.Target { return p.Template.target(true) }),
		withoutImage: newProfileIndex(profiles, func(p *Profile) *target.Target { return p.Template.target(false) }),
		values:       map[*Profile]map[string]string{},
	}
}

// target returns a target that selects every instance that fits t, and possibly others. It returns nil if t is nil.
func (t *Template) target(withImage bool) *target.Target {
	if t == nil {
		return nil
	}
	facts := map[string]string{}
	for key, value := range t.Tags {
		facts["tag."+key] = value
	}
	if t.Size != "" {
		facts["type"] = t.Size
	}
	if t.Image != "" && withImage {
		facts["image"] = t.Image
	}
	return target.Having(facts)
}

func (x templateIndex) candidates(h *Host) []*Profile {
	if h.Instance.Image == "" {
		return x.withoutImage.selecting(h)
	}
	return x.withImage.selecting(h)
}

// sameSettings reports whether it would make no difference which of two profiles a host got.
func (x templateIndex) sameSettings(a, b *Profile) bool {
	for _, p := range []*Profile{a, b} {
		if x.values[p] == nil {
			x.values[p] = finalValues(p.Layers)
		}
	}
	return maps.Equal(x.values[a], x.values[b])
}

// finalValues returns the settings that result from layers, as text that is only for comparing.
func finalValues(layers []*Layer) map[string]string {
	values := map[string]string{}
	for _, layer := range layers {
		for _, s := range layer.settings() {
			values[s.key] = s.Value
		}
	}
	var h Host
	h.applyLayers(layers)
	for _, layer := range layers {
		h.Vars = tree.Merge(h.Vars, layer.Vars, tree.MergeRule{})
		for _, from := range layer.VarsFrom.or(nil) {
			values["vars_from."+from.Name] = strings.Join(from.Patterns, "\x00")
		}
	}
	values["secrets"] = string(h.Password) + "\x00" + string(h.KeyPassphrase)
	values["salt"] = h.Salt.String()
	values["vars"] = h.Vars.String()
	return values
}
