package target

import (
	"fmt"
	"strings"
	"testing"
)

func TestExclusions(t *testing.T) {
	groups := groupsOf(t, map[string]string{"prod": "tag.Env=prod", "rest": "not @prod"})
	for text, want := range map[string]string{
		"tag.Env=prod":                 "",
		"not not db":                   "",
		"not db,web-{1..3},x*":         "db; web-{1..3}; x*",
		"tag.Env!={a,b}":               "tag.Env={a,b}",
		"not tag.Env!=a":               "tag.Env=*",
		"not (a and not b) or zone!=z": "a; zone=z",
		"not? a not b":                 "a, optional; b",
		"not @prod":                    "tag.Env=prod, in prod; @prod",
		"@rest or @rest":               "tag.Env=prod, in prod; @prod, in rest",
		`not (E@a|b or G@os:a:b or S@10.0.0.0/8 or age>1d or tag."A b"=c)`: `E@a|b; G@os:a:b; S@10.0.0.0/8; age>1d; "tag.A b"=c`,
	} {
		var got []string
		for _, x := range mustParse(t, text).Exclusions(groups) {
			line := x.String()
			if x.Optional {
				line += ", optional"
			}
			if x.InGroup != "" {
				line += ", in " + x.InGroup
			}
			got = append(got, line)
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func vocabularyOf(subjects ...facts) *Vocabulary {
	all := make([]Subject, len(subjects))
	for i, s := range subjects {
		all[i] = s
	}
	return NewVocabulary(all)
}

func TestCorrections(t *testing.T) {
	v := vocabularyOf(
		facts{"name": {"web-1"}, "tag.Env": {"staging"}, "groups": {"role_web"}, "roles": {"mail"}},
		facts{"name": {"prod-db-1"}, "tag.Env": {"prod"}},
		facts{"name": {"db-7"}, "tag.Teams": {"data"}, "tag.Team": {"ops"}},
	)
	for term, want := range map[string]string{
		"db-l": "db-7", "DB-7": "db-7", "bd-*": "db-*", "*-bd-*": "*-db-*", "production-*": "prod-*", "wbe-{01..20}": "web-1", "E@wbe-": "web-*",
		"tag.Evn=prod": "tag.Env=prod", "tag.env=prod": "tag.Env=prod", "tag.Env=Prod": "tag.Env=prod", "tag.Env=production": "tag.Env=prod",
		"tag.Env=stag1ng*": "tag.Env=staging*", "tag.Team=data": "tag.Teams=data",
		"@role_wbe": "@role_web", "G@roles:mial": "G@roles:mail", "G@tags:Evn:prod": "tag.Env=prod",

		"db-1": "", "web-{5..9}": "", "cache-*": "", "*qa*": "", "prod-web-*": "", "tag.Env=dev": "", "tag.Backup=yes": "",
		"tag.Team=sre": "", "S@10.0.0.0/8": "", "@role_db": "",
	} {
		got := append(v.Corrections(mustParse(t, "not "+term).Exclusions(noGroups)[0].Term), "")
		if got[0] != want {
			t.Errorf("%s: got %q, want %q first", term, got, want)
		}
	}
}

func noGroups(string) *Target { return nil }

func TestOtherCases(t *testing.T) {
	v := vocabularyOf(
		facts{"tag.Env": {"prod"}},
		facts{"tag.Env": {"Prod"}},
		facts{"tag.env": {"prod"}},
		facts{"tag.env": {"dev"}},
	)
	for term, want := range map[string]string{
		"tag.Env=prod": "[tag.Env=Prod tag.env=prod]", "G@tags:Env:prod": "[tag.env=prod]", "tag.env=dev": "[]", "zone=prod": "[]",
	} {
		if got := fmt.Sprint(v.OtherCases(mustParse(t, "not "+term).Exclusions(noGroups)[0].Term)); got != want {
			t.Errorf("%s: got %s, want %s", term, got, want)
		}
	}
}
