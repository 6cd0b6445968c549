package providers

import (
	"fmt"
	"path"
	"strings"
)

// Globs are patterns as in a shell, such as those of the keys exclude_accounts and exclude_regions.
type Globs []string

// Match reports whether any of the patterns matches any of the values, in any case. An empty value matches none.
func (g Globs) Match(values ...string) bool {
	// A name is no path, so '/' must not stop a '*'.
	flat := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "/", "\x00") }
	for _, pattern := range g {
		for _, value := range values {
			if matched, _ := path.Match(flat(pattern), flat(value)); matched && value != "" {
				return true
			}
		}
	}
	return false
}

// Check returns an [ErrConfig] for a pattern that is malformed, or is several in one, and so would match nothing.
func (g Globs) Check() error {
	for _, pattern := range g {
		if _, err := path.Match(pattern, ""); err != nil {
			return &Error{Message: fmt.Sprintf("%q is not a glob", pattern), Hint: "close its brackets", Kind: ErrConfig}
		}
		if strings.Contains(pattern, ",") {
			return &Error{Message: fmt.Sprintf("%q has a comma", pattern), Hint: "write several as a list, [a, b], and ? for a comma in a name", Kind: ErrConfig}
		}
	}
	return nil
}
