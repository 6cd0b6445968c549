package params

import (
	"testing"

	"github.com/cloudroster/roster/internal/yamlfile"
	"github.com/cloudroster/roster/roster"
)

func TestStrategies(t *testing.T) {
	for content, want := range map[string]*roster.MergeRule{
		"values: {}": {}, "strategy: recurse": {}, "{strategy: smart, merge_lists: 'true'}": {Lists: true}, "strategy: overwrite": {Overwrite: true},
		"strategy: aggregate": nil, "strategy: list": nil, "strategy: none": nil,
	} {
		d, err := yamlfile.Parse("f", []byte(content), yamlfile.MaxSize)
		dec := yamlfile.Decoder{Err: err}
		if got := decodeLayer(&dec, d).rule; (dec.Err != nil) != (want == nil) || want != nil && got != *want {
			t.Errorf("%s: got %+v, %v", content, got, dec.Err)
		}
	}
}
