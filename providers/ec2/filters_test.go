package ec2

import (
	"slices"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
)

func TestFiltersFor(t *testing.T) {
	tests := []struct {
		name  string
		query providers.Query
		want  []string
	}{
		{
			name:  "names and facts",
			query: providers.Query{Names: []string{"web*"}, Facts: values{"zone": {"a", "b"}, "tag.Role": {"db"}}},
			want:  []string{"tag:Name=web*", "tag:Role=db", "availability-zone=a,b"},
		},
		{
			name:  "two filters on the Name tag",
			query: providers.Query{Names: []string{"web*"}, Facts: values{"cloud_name": {"web-1"}}},
			want:  []string{"tag:Name=web*"},
		},
		{
			name:  "a fact that EC2 cannot filter by",
			query: providers.Query{Facts: values{"arch": {"arm64"}, "tag.a*": {"x"}}},
		},
		{
			name:  "values that EC2 would not match literally",
			query: providers.Query{Facts: values{"tag.a": {"x", "y?"}, "tag.b": {" x"}, "tag.c": {"x\ny"}}},
		},
		{
			name:  "a value that is too long",
			query: providers.Query{Facts: values{"tag.a": {strings.Repeat("x", 256)}}},
		},
		{
			name: "too many values in total",
			query: providers.Query{
				Names: []string{"web"},
				Facts: values{"image": slices.Repeat([]string{"ami-1"}, 200), "type": {"t3.nano"}},
			},
			want: []string{"tag:Name=web", "instance-type=t3.nano"},
		},
	}
	for _, test := range tests {
		var got []string
		for _, filter := range filtersFor(test.query) {
			got = append(got, *filter.Name+"="+strings.Join(filter.Values, ","))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
