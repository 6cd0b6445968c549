package ansible

import "testing"

func TestConditionsAreSimplified(t *testing.T) {
	web := factIs("tag.Role", "web")
	db := factIs("tag.Role", "db")
	notWeb := factIsNot("tag.Role", "web")
	prod := factIs("tag.Env", "prod")
	tests := []struct {
		name      string
		condition condition
		want      string
	}{
		{"independent tests", web.and(prod), "tag.Role=web and tag.Env=prod"},
		{"two values of one fact", web.and(db), noHost},
		{"a test or its negation", web.or(notWeb), everyHost},
		{"an implied glob", factIs("tag.Role", "w*").and(web), "tag.Role=web"},
		{"an implied negation", notWeb.and(db), "tag.Role=db"},
		{"a narrower clause", web.or(web.and(prod)), "tag.Role=web"},
		{"both cases of a test", prod.and(web).or(prod.and(notWeb)), "tag.Env=prod"},
		{"a tag implies having any tag", factIs(anyTag, "*").and(web), "tag.Role=web"},
		{
			"two values of a list",
			factIs("network_tag", "a").and(factIs("network_tag", "b")),
			"network_tag=a and network_tag=b",
		},
	}
	for _, test := range tests {
		if got, err := test.condition.target(); err != nil || got != test.want {
			t.Errorf("%s: got %q, %v; want %q", test.name, got, err, test.want)
		}
	}
}
