package settings

import (
	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
	"github.com/cloudroster/roster/roster"
)

// Set reads node into a setting that remembers its origin.
func Set[T any](node *tree.Node, read func(*tree.Node) T) *roster.Setting[T] {
	if node == nil {
		return nil
	}
	return &roster.Setting[T]{Value: read(node), Origin: node.Origin}
}

// SetList is like Set, for one value or a list of them.
func SetList[T any](node *tree.Node, read func(*tree.Node) T) *roster.Setting[[]T] {
	return Set(node, func(node *tree.Node) []T { return yamlfile.Each(node, read) })
}

// secret reads a password.
func (r reader) secret(node *tree.Node) roster.Secret { return roster.Secret(r.dec.String(node)) }
