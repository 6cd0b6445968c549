package gce

import (
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
)

func TestServerFilterFor(t *testing.T) {
	long := strings.Repeat("x", 1500)
	tests := []struct {
		name  string
		query providers.Query
		want  serverFilter
	}{
		{
			name:  "names take priority over labels",
			query: providers.Query{Names: []string{"web*", "db"}, Facts: values{"tag.role": {"web"}}},
			want:  serverFilter{expressions: []string{`name eq "(web.*|db)"`}},
		},
		{
			name:  "names that need two expressions",
			query: providers.Query{Names: []string{long, long}},
			want:  serverFilter{expressions: slices.Repeat([]string{`name eq "(` + long + `)"`}, 2)},
		},
		{
			name:  "names that need too many expressions",
			query: providers.Query{Names: slices.Repeat([]string{long}, 9)},
		},
		{
			name:  "labels with one value take priority over a label with several",
			query: providers.Query{Facts: values{"tag.a": {"1"}, "tag.b": {"2", "3"}, "tag.c": {"4"}}},
			want:  serverFilter{expressions: []string{`(labels.a = "1") (labels.c = "4")`}},
		},
		{
			name:  "one label with several values, in one zone",
			query: providers.Query{Facts: values{"tag.b": {"2", "3"}, "zone": {"us-east1-b"}}},
			want: serverFilter{
				expressions: []string{`(labels.b = "2") OR (labels.b = "3")`},
				zones:       []string{"us-east1-b"},
			},
		},
		{
			name:  "text that would need escaping",
			query: providers.Query{Facts: values{"tag.a": {"1", `"`}, "tag.b c": {"2"}, "zone": {"../x"}}},
		},
	}
	for _, test := range tests {
		got := serverFilterFor(test.query)
		if !slices.Equal(got.expressions, test.want.expressions) || !slices.Equal(got.zones, test.want.zones) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
