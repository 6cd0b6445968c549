package target

// Groups returns the target that defines a group, or nil for a group that has none.
// The definitions must not form a cycle.
type Groups func(name string) *Target

// LazyGroups returns a Groups that parses each definition on first use. definition returns the text of a group's
// target, or "" if the group has none. The result is not safe for concurrent use.
func LazyGroups(definition func(name string) string) Groups {
	parsed := map[string]*Target{}
	return func(name string) *Target {
		if _, done := parsed[name]; !done {
			// A config's groups have been checked, so an error means that there is no such group.
			parsed[name], _ = Parse(definition(name))
		}
		return parsed[name]
	}
}
