package providers

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestGlobsMatch(t *testing.T) {
	globs := Globs{"sandbox*", "0[12]"}
	for value, want := range map[string]bool{
		"sandbox a/b": true,
		"Sandbox":     true,
		"01":          true,
		"001":         false,
		"my sandbox":  false,
		"":            false,
	} {
		if got := globs.Match("other", value); got != want {
			t.Errorf("Match(%q) = %t, want %t", value, got, want)
		}
	}
	if (Globs{"*"}).Match("") {
		t.Error("* matched an empty value, which means unknown")
	}
}

func TestGlobsCheck(t *testing.T) {
	for pattern, want := range map[string]error{"sandbox*": nil, "0[12]": nil, "a[": ErrConfig, "a, b": ErrConfig} {
		if err := (Globs{pattern}).Check(); !errors.Is(err, want) {
			t.Errorf("Check(%q) = %v, want %v", pattern, err, want)
		}
	}
}

func TestGlobsThatExcludeNothing(t *testing.T) {
	accounts := []string{"Sandbox-1", "production", "111111111111"}
	for pattern, want := range map[string]string{
		"sandbox-*":    "",
		"retired":      "",
		"111111111112": "",
		"sandbx-*":     `did you mean "sandbox-*"?`,
		"prod":         `did you mean "production"?`,
	} {
		err := Globs{pattern}.CheckSpelling("exclude_accounts", accounts)
		if want == "" && err != nil {
			t.Errorf("%s: got %v, want no error", pattern, err)
		}
		if want != "" && (err == nil || !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
	if err := (Globs{"retired"}).MustMatch("exclude_accounts", accounts, "remove it"); !errors.Is(err, ErrConfig) {
		t.Errorf("got %v", err)
	}
}

func TestRegionNames(t *testing.T) {
	tests := []struct {
		area, separator, region string
		want                    bool
	}{
		{area: "us", separator: "-", region: "us-east-1", want: true},
		{area: "us-gov", separator: "-", region: "us-gov-west-1", want: true},
		{area: "europe", region: "europe-west12", want: true},
		{area: "europe", region: "europe-west-4"},
		{area: "us", separator: "-", region: "us-east-0"},
		{area: "us", separator: "-", region: "eu-west-1"},
	}
	for _, test := range tests {
		names := RegionNames([]string{test.area}, test.separator)
		if got := slices.Contains(names, test.region); got != test.want {
			t.Errorf("RegionNames(%q, %q) contains %s: got %t", test.area, test.separator, test.region, got)
		}
	}
}
