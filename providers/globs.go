package providers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/glob"
	"github.com/cloudroster/roster/internal/base/spelling"
)

// Globs are the patterns of exclude_accounts or exclude_regions. They use the glob syntax of targets, and ignore case.
type Globs []string

// Match reports whether any of the patterns matches any of the values. An empty value matches none.
func (g Globs) Match(values ...string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool { return matchesAny(pattern, values) })
}

func matchesAny(pattern string, values []string) bool {
	compiled, _ := glob.New(strings.ToLower(pattern)) // an invalid glob matches only the empty value
	return slices.ContainsFunc(values, func(value string) bool {
		return value != "" && compiled.Match(strings.ToLower(value))
	})
}

// Check returns an [ErrConfig] for a pattern that would match nothing because it is malformed, or because it is
// several patterns joined by commas.
func (g Globs) Check() error {
	for _, pattern := range g {
		if _, err := glob.New(pattern); err != nil {
			return &Error{Message: err.Error(), Kind: ErrConfig}
		}
		if strings.Count(pattern, "[") > strings.Count(pattern, "]") {
			return &Error{Message: fmt.Sprintf("%q is not a glob", pattern), Hint: "close its brackets", Kind: ErrConfig}
		}
		if strings.Contains(pattern, ",") {
			return &Error{
				Message: fmt.Sprintf("%q has a comma", pattern),
				Hint:    "write several as a list, [a, b], and ? for a comma in a name",
				Kind:    ErrConfig,
			}
		}
	}
	return nil
}

// MustMatch returns an [ErrConfig] for a pattern that matches none of the values. Use it when values is the complete
// set of possible values. key names the setting in the message, and hint says what to do if the pattern is not a typo.
func (g Globs) MustMatch(key string, values []string, hint string) error {
	if err := g.CheckSpelling(key, values); err != nil {
		return err
	}
	for _, pattern := range g {
		if !matchesAny(pattern, values) {
			return &Error{Message: fmt.Sprintf("%s %q can never match", key, pattern), Hint: hint, Kind: ErrConfig}
		}
	}
	return nil
}

// CheckSpelling returns an [ErrConfig] for a pattern that matches none of the values, and looks like a typo of one.
func (g Globs) CheckSpelling(key string, values []string) error {
	for _, pattern := range g {
		if matchesAny(pattern, values) {
			continue
		}
		// A value that another pattern already excludes is not what the user meant by this one.
		others := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return g.Match(value) })
		if suggestion := correction(strings.ToLower(pattern), others); suggestion != "" {
			return &Error{
				Message: fmt.Sprintf("%s %q matches nothing", key, pattern),
				Hint:    fmt.Sprintf("did you mean %q?", suggestion),
				Kind:    ErrConfig,
			}
		}
	}
	return nil
}

// correction returns the closest respelling of pattern that matches one of the values, or "" if none is close.
func correction(pattern string, values []string) string {
	var corrections []string
	for _, value := range values {
		value = strings.ToLower(value)
		if glob.HasWildcard(pattern) {
			corrections = append(corrections, glob.Corrections(pattern, value)...)
		} else if spelling.IsTypo(pattern, value) {
			corrections = append(corrections, value)
		}
	}
	nearest, _ := spelling.Nearest(pattern, corrections)
	return nearest
}

// RegionNames returns every name that joins one of the areas to a compass direction and a number.
// With the separator "-" the names include us-east-1, and with "" they include europe-west4.
// Most of these regions do not exist, but any region that a cloud adds in a known area will be among them.
func RegionNames(areas []string, separator string) (names []string) {
	const highestNumber = 15
	directions := strings.Fields("north south east west central northeast northwest southeast southwest")
	for _, area := range areas {
		for _, direction := range directions {
			for number := 1; number <= highestNumber; number++ {
				names = append(names, fmt.Sprintf("%s-%s%s%d", area, direction, separator, number))
			}
		}
	}
	return names
}
