package gce

import (
	"errors"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
)

type values = map[string][]string

func TestCheckConfig(t *testing.T) {
	tests := []struct {
		config values
		// want is part of the error's text, or "" for a valid config.
		want string
	}{
		{values{}, ""},
		{values{"projects": {"example.com:acme"}, "organization": {"organizations/1"}, "folders": {"2"}}, ""},
		{values{"project": {"a, b"}}, "not a project id or zone"},
		{values{"zones": {"../global"}}, "not a project id or zone"},
		{values{"organization": {"example.com"}}, "write its number"},
		{values{"service_account_private_key": {"check_test.go"}}, "neither JSON nor PEM"},

		{values{"exclude_accounts": {"projects/acme"}}, "would match no project"},
		{values{"exclude_accounts": {"sandbox"}, "projects": {"acme"}}, "can never match"},
		{values{"exclude_accounts": {"sandbox"}, "projects": {"acme"}, "folders": {"2"}}, ""},
		{values{"exclude_regions": {"asia-*", "us-east1"}}, ""},
		{values{"exclude_regions": {"us-east1-b"}}, "is a zone"},
		{values{"exclude_regions": {"moon-base1"}}, "can never match"},
		{values{"exclude_regions": {"moon-base1"}, "zones": {"moon-base1-a"}}, ""},
	}
	for _, test := range tests {
		err := Driver().Check(providers.Config{Values: test.config})
		if test.want == "" && err != nil {
			t.Errorf("%v: got %v, want no error", test.config, err)
		}
		if test.want != "" && (!errors.Is(err, providers.ErrConfig) || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%v: got %v, want a config error with %q", test.config, err, test.want)
		}
	}
}
