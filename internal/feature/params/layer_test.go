package params

import (
	"testing"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// The expected results come from Salt's slsutil.merge, except that Salt's strategy "list" loses the key ob.
func TestMergeStrategies(t *testing.T) {
	const (
		earlier     = "{d: {x: 1, y: 1, l: [1, 2]}, s: a, oa: 1}"
		values      = "values: {d: {y: 2, l: [2, 3]}, s: b, ob: 2}\n"
		recursed    = `{"d":{"l":[2,3],"x":1,"y":2},"oa":1,"ob":2,"s":"b"}`
		overwritten = `{"d":{"l":[2,3],"y":2},"oa":1,"ob":2,"s":"b"}`
	)
	for _, c := range []struct {
		rule, want string
		wantErr    bool
	}{
		{rule: "", want: recursed},
		{rule: "strategy: recurse", want: recursed},
		{rule: "strategy: smart\nmerge_lists: 'true'", want: `{"d":{"l":[1,2,3],"x":1,"y":2},"oa":1,"ob":2,"s":"b"}`},
		{rule: "strategy: overwrite", want: overwritten},
		{rule: "strategy: aggregate\nmerge_lists: true", want: overwritten},
		{rule: "strategy: list", want: `{"d":[{"l":[1,2],"x":1,"y":1},{"l":[2,3],"y":2}],"oa":1,"ob":2,"s":["a","b"]}`},
		{rule: "strategy: none", wantErr: true},
	} {
		vars, _ := yamlfile.Parse("earlier", []byte(earlier), yamlfile.MaxSize)
		d, err := yamlfile.Parse("f", []byte(values+c.rule), yamlfile.MaxSize)
		dec := yamlfile.Decoder{Err: err}
		got := decodeLayer(&dec, d).mergeOnto(vars).String()
		if (dec.Err != nil) != c.wantErr || !c.wantErr && got != c.want {
			t.Errorf("%s: got %s, %v", c.rule, got, dec.Err)
		}
	}
}
