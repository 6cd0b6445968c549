package params

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudroster/roster/internal/base/tree"
	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// ScalarValues returns the text of every scalar in vars, which may be nil.
func ScalarValues(vars *tree.Node) (texts []string) {
	if vars == nil {
		return nil
	}
	for _, item := range vars.Items {
		texts = append(texts, ScalarValues(item)...)
	}
	return append(texts, vars.Text)
}

// Overrides builds vars from the PATH=VALUE entries of --var. A later entry overrides an earlier one.
// It returns nil if there are no entries. Its errors never include a value, because the value may be a secret.
func Overrides(entries []string) (vars *tree.Node, err error) {
	for _, entry := range entries {
		path, text, found := strings.Cut(entry, "=")
		keys := strings.Split(path, ".")
		if !found || slices.Contains(keys, "") || strings.TrimSpace(path) != path {
			return nil, errors.New("--var takes PATH=VALUE, as in app.port=8080")
		}
		d, err := yamlfile.ParseWord("--var", text)
		if err != nil {
			return nil, fmt.Errorf("--var %s: a value that starts with a bracket or a quote is read as YAML, "+
				"and this one is not valid; put it all in YAML's quotes", path)
		}
		for _, key := range slices.Backward(keys) {
			d = &tree.Node{Kind: tree.Map, Items: []*tree.Node{yamlfile.Rekey(d, key)}, Origin: d.Origin}
		}
		vars = tree.Merge(vars, d, tree.MergeRule{})
	}
	return vars, nil
}
