package params

import (
	"testing"

	"github.com/cloudroster/roster/internal/base/yamlfile"
)

// The results are those of Salt's slsutil.merge, except that its "list" loses the key ob.
func TestStrategies(t *testing.T) {
	const below, values = "{d: {x: 1, y: 1, l: [1, 2]}, s: a, oa: 1}", "values: {d: {y: 2, l: [2, 3]}, s: b, ob: 2}\n"
	const recursed, overwritten = `{"d":{"l":[2,3],"x":1,"y":2},"oa":1,"ob":2,"s":"b"}`, `{"d":{"l":[2,3],"y":2},"oa":1,"ob":2,"s":"b"}`
	for rule, want := range map[string]string{
		"": recursed, "strategy: recurse": recursed,
		"strategy: smart\nmerge_lists: 'true'": `{"d":{"l":[1,2,3],"x":1,"y":2},"oa":1,"ob":2,"s":"b"}`,
		"strategy: overwrite":                  overwritten, "strategy: aggregate\nmerge_lists: true": overwritten,
		"strategy: list": `{"d":[{"l":[1,2],"x":1,"y":1},{"l":[2,3],"y":2}],"oa":1,"ob":2,"s":["a","b"]}`,
		"strategy: none": "",
	} {
		vars, _ := yamlfile.Parse("below", []byte(below), yamlfile.MaxSize)
		d, err := yamlfile.Parse("f", []byte(values+rule), yamlfile.MaxSize)
		dec := yamlfile.Decoder{Err: err}
		if got := decodeLayer(&dec, d).over(vars).String(); (dec.Err != nil) != (want == "") || want != "" && got != want {
			t.Errorf("%s: got %s, %v", rule, got, dec.Err)
		}
	}
}
