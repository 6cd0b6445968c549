package target

// Groups returns the target that defines a group, or nil for a group that has none.
// No group may lead back to itself.
type Groups func(name string) *Target

// LazyGroups parses each group when it is first asked for.
// written returns a group's target, or "" if it has none. The result is not safe for concurrent use.
func LazyGroups(written func(name string) string) Groups {
	parsed := map[string]*Target{}
	return func(name string) *Target {
		if _, done := parsed[name]; !done {
			// A config's groups have been checked, so an error means that there is no such group.
			parsed[name], _ = Parse(written(name))
		}
		return parsed[name]
	}
}
