package yamlfile

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Limits on a file's size, with its aliases expanded, and on its nesting.
const (
	MaxSize       = 8 << 20
	MaxRosterSize = 128 << 20
	maxDepth      = 100
)

// maxHosts bounds the entries of a roster, and those under "hosts" in a config.
const maxHosts = 250_000

// CheckHosts returns an error that names a file, if it has more hosts than the limit.
func CheckHosts(name string, hosts int) error {
	if hosts > maxHosts {
		return fmt.Errorf("%s: it is past the limit of 250,000 hosts", name)
	}
	return nil
}

// maxValues bounds the keys and values that are parsed at once.
const maxValues = 1_500_000

// maxSeparators is far more commas, colons, dashes and brackets than the largest roster that roster writes has.
const maxSeparators = 12_000_000

// isTooDense refuses a text before it is parsed. The parser has no limit of its own, and takes about 300 bytes
// for each value, so 128 MiB of "a,a,a" would use up the machine's memory before the values could be counted.
func isTooDense(text []byte) bool {
	if len(text) <= maxSeparators {
		return false
	}
	separators := 0
	for _, separator := range []string{",", ": ", "- ", "[", "{"} {
		separators += bytes.Count(text, []byte(separator))
	}
	return separators > maxSeparators
}

var (
	errTooDeep       = fmt.Errorf("the file is past the limit of %d levels", maxDepth)
	errTooManyValues = errors.New("the file is past the limit of 1,500,000 keys and values")
)

// An extent is how large a node would be with its aliases written out.
type extent struct{ size, values, levels int }

// measure checks the limits before anything is built. What an alias stands for is
// measured once, so a file that is made to explode costs little more than its own length.
func (c *converter) measure(n *yaml.Node, above int) (extent, error) {
	aliased := n.Kind == yaml.AliasNode
	if aliased {
		n = n.Alias
	}
	e, known := c.extents[n]
	if !known {
		e.size = len(n.Value) + 1
		e.values = 1
		if n.Kind != yaml.ScalarNode {
			e.levels = 1
		}
	}
	if above+e.levels > maxDepth {
		return e, c.origin(n).Errorf("%w", errTooDeep)
	}
	if known {
		return e, nil
	}
	for _, child := range n.Content {
		inner, err := c.measure(child, above+1)
		if err != nil {
			return e, err
		}
		e = extent{e.size + inner.size, e.values + inner.values, max(e.levels, inner.levels+1)}
		if e.size > c.limit {
			return e, c.origin(child).Errorf("with its aliases expanded, the file is past the limit of %d MiB", c.limit>>20)
		}
		if e.values > maxValues && len(c.extents) > 0 {
			return e, c.origin(child).Errorf("with its aliases expanded, %w", errTooManyValues)
		}
		if e.values > maxValues {
			return e, c.origin(child).Errorf("%w", errTooManyValues)
		}
	}
	if aliased {
		c.extents[n] = e
	}
	return e, nil
}
