package target

import (
	"fmt"
	"strings"
	"testing"
)

func TestExclusions(t *testing.T) {
	groups := groupsOf(map[string]string{"prod": "tag.Env=prod", "rest": "not @prod"})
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

		`not (E@a|b or G@os:a:b or S@10.0.0.0/8)`: `E@a|b; G@os:a:b; S@10.0.0.0/8`,
		`not (age>1d or tag."A b"=c)`:             `age>1d; "tag.A b"=c`,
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

func TestMatchIfExcluded(t *testing.T) {
	s := fakeSubject{"name": {"web"}, "tag.env": {"prod"}, "zone": {"a"}}
	for text, want := range map[string]bool{
		"not tag.Env=prod":        false,
		"zone!=A":                 false,
		"web or not tag.Env=prod": true, // the name selects it anyway
	} {
		target := mustParse(t, text)
		if got := target.MatchIfExcluded(s, target.Exclusions(noGroups)[0], noGroups); got != want {
			t.Errorf("%s: got %t, want %t", text, got, want)
		}
	}
}

func TestAsOptional(t *testing.T) {
	for text, want := range map[string]string{
		"not db":           "not? db",
		"not tag.Env=prod": "not? tag.Env=prod",
		"tag.Env!=prod":    "tag.Env=* and not? tag.Env=prod",
	} {
		x := mustParse(t, text).Exclusions(noGroups)[0]
		if got := x.AsOptional(x.Term); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func vocabularyOf(subjects ...fakeSubject) *Vocabulary {
	all := make([]Subject, len(subjects))
	for i, s := range subjects {
		all[i] = s
	}
	return NewVocabulary(all)
}

func TestCorrections(t *testing.T) {
	v := vocabularyOf(
		fakeSubject{"name": {"web-1"}, "tag.Env": {"staging"}, "groups": {"role_web"}, "roles": {"mail"}},
		fakeSubject{"name": {"prod-db-1"}, "tag.Env": {"prod"}},
		fakeSubject{"name": {"db-7"}, "tag.Teams": {"data"}, "tag.Team": {"ops"}},
	)
	for term, want := range map[string]string{
		"db-l":               "db-7",
		"DB-7":               "db-7",
		"bd-*":               "db-*",
		"*-bd-*":             "*-db-*",
		"production-*":       "prod-*",
		"wbe-{01..20}":       "web-1",
		"E@wbe-":             "web-*",
		"tag.Evn=prod":       "tag.Env=prod",
		"tag.env=prod":       "tag.Env=prod",
		"tag.Env=Prod":       "tag.Env=prod",
		"tag.Env=production": "tag.Env=prod",
		"tag.Env=stag1ng*":   "tag.Env=staging*",
		"tag.Team=data":      "tag.Teams=data",
		"@role_wbe":          "@role_web",
		"G@roles:mial":       "G@roles:mail",
		"G@tags:Evn:prod":    "tag.Env=prod",

		// These match nothing, but do not look mistyped.
		"db-1":           "",
		"web-{5..9}":     "",
		"cache-*":        "",
		"*qa*":           "",
		"prod-web-*":     "",
		"tag.Env=dev":    "",
		"tag.Backup=yes": "",
		"tag.Team=sre":   "",
		"S@10.0.0.0/8":   "",
		"@role_db":       "",
	} {
		got := ""
		if corrections := v.Corrections(parseTerm(t, term)); len(corrections) > 0 {
			got = corrections[0]
		}
		if got != want {
			t.Errorf("%s: the first correction is %q, want %q", term, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	v := vocabularyOf(fakeSubject{"name": {"web-1"}, "zone": {"eu-1a"}})
	for term, want := range map[string]string{
		"web-2":      "web-1",
		"zone=eu-1b": "zone=eu-1a",
		"mail":       "",
		"age>1d":     "",
	} {
		if got := v.Nearest(parseTerm(t, term)); got != want {
			t.Errorf("%s: got %q, want %q", term, got, want)
		}
	}
}

func noGroups(string) *Target { return nil }

func TestOtherCases(t *testing.T) {
	v := vocabularyOf(
		fakeSubject{"tag.Env": {"prod"}},
		fakeSubject{"tag.Env": {"Prod"}},
		fakeSubject{"tag.env": {"prod"}},
		fakeSubject{"tag.env": {"dev"}},
	)
	for term, want := range map[string]string{
		"tag.Env=prod":    "[tag.Env=Prod tag.env=prod]",
		"G@tags:Env:prod": "[tag.env=prod]",
		"tag.env=dev":     "[]",
		"zone=prod":       "[]",
	} {
		if got := fmt.Sprint(v.OtherCases(parseTerm(t, term))); got != want {
			t.Errorf("%s: got %s, want %s", term, got, want)
		}
	}
}
