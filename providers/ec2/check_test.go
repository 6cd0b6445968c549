package ec2

import (
	"errors"
	"strings"
	"testing"

	"github.com/cloudroster/roster/providers"
)

type values = map[string][]string

func TestCheckConfig(t *testing.T) {
	const role = "arn:aws:iam::111122223333:role/roster"
	tests := []struct {
		config values
		// want is part of the error's text, or "" for a valid config.
		want string
	}{
		{values{}, ""},
		{values{"regions": {"all"}, "organization": {"r-ab12", "ou-ab12-cd34ef56"}, "role_name": {"ops/read"}}, ""},
		{values{"id": {"use-instance-role-credentials"}}, ""},
		{values{"id": {"AKIA"}}, "only one of id and key"},
		{values{"organization": {"all"}, "role_arn": {role}}, "both say which accounts"},
		{values{"aws_profile": {"a", "b"}, "role_arn": {role}}, "name one profile"},
		{values{"role_name": {"ops"}}, "only for organization"},
		{values{"organization": {"all"}, "role_name": {role}}, "not the name of a role"},
		{values{"organization": {"o-abcdef1234"}}, "not the id of a root or a unit"},
		{values{"regions": {"all", "us-east-1"}}, `"all" is not an AWS region`},
		{values{"location": {"us-east-1a"}}, "not an AWS region"},
		{values{"role_arn": {"roster"}}, "not an ARN"},
		{values{"role_arn": {role, role + "2"}}, "names account 111122223333 twice"},

		{values{"exclude_accounts": {"111122223333", "4444*"}}, ""},
		{values{"exclude_accounts": {"1111-2222-3333"}}, "would match no account"},
		{values{"exclude_accounts": {"sandbox"}}, "can never match"},
		{values{"exclude_accounts": {"sandbox"}, "organization": {"all"}}, ""},
		{values{"exclude_accounts": {"sandbox"}, "aws_profile": {"prod", "sandbox"}}, ""},
		{values{"exclude_accounts": {"444455556666"}, "role_arn": {role}}, "an account in role_arn"},
		{values{"exclude_regions": {"ap-*", "eu-west-1"}}, ""},
		{values{"exclude_regions": {"eu-west-1a"}}, "is a zone"},
		{values{"exclude_regions": {"antarctica"}}, "can never match"},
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
