package settings

import (
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// Set reads d into a setting that remembers its origin.
func Set[T any](d *tree.Node, read func(*tree.Node) T) *roster.Setting[T] {
	if d == nil {
		return nil
	}
	return &roster.Setting[T]{Value: read(d), Origin: d.Origin}
}

// SetList is like Set, for one value or a list of them.
func SetList[T any](d *tree.Node, read func(*tree.Node) T) *roster.Setting[[]T] {
	return Set(d, func(d *tree.Node) []T { return yamlfile.Each(d, read) })
}

// secret reads a password.
func (r reader) secret(d *tree.Node) roster.Secret { return roster.Secret(r.String(d)) }
