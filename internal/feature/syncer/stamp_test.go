package syncer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cloudroster/roster/roster/format"
)

func TestHookIsDue(t *testing.T) {
	var s stamp
	s.recordHook("reload", "v1")
	s.recordHook("notify", "v2")
	s.recordHook("broken", "")
	tests := []struct {
		name, command, content string
		want                   bool
	}{
		{"it succeeded for this content", "reload", "v1", false},
		{"only another command succeeded for this content", "reload", "v2", true},
		{"it failed", "broken", "v2", true},
		{"a new command, and content that another has handled", "edited", "v2", false},
		{"a new command, and new content", "edited", "v3", true},
	}
	for _, tt := range tests {
		if got := s.hookIsDue(tt.command, tt.content); got != tt.want {
			t.Errorf("%s: got %t", tt.name, got)
		}
	}
}

func TestCheckOrigin(t *testing.T) {
	listed := func(settings, accounts, regions string) map[string]scope {
		s := scope{Settings: settings, Accounts: strings.Fields(accounts), Regions: strings.Fields(regions)}
		return map[string]scope{"aws": s}
	}
	old := stamp{Format: format.Salt, Target: "*", Config: "/etc/roster", Scopes: listed("s1", "a b", "east west")}
	tests := []struct {
		name   string
		change func(*stamp)
		// want is part of the refusal, or "" if the sync may write the file.
		want string
	}{
		{"no change", func(*stamp) {}, ""},
		{"another format", func(s *stamp) { s.Format = format.JSON }, "this one has json"},
		{"another target", func(s *stamp) { s.Target = "web" }, `the target "*", and this one has "web"`},
		{"another --provider", func(s *stamp) { s.Only = []string{"aws"} }, `--provider "", and this one has "aws"`},
		{"some other accounts", func(s *stamp) { s.Scopes = listed("s1", "b c", "east west") }, ""},
		{"only other accounts", func(s *stamp) { s.Scopes = listed("s1", "c", "east west") }, "the account a"},
		{"one region fewer", func(s *stamp) { s.Scopes = listed("s1", "a b", "east") }, ""},
		{"a region swapped", func(s *stamp) { s.Scopes = listed("s1", "a b", "east north") }, "the region west"},
		{"an edited provider", func(s *stamp) { s.Scopes = listed("s2", "c", "north") }, ""},
		{"another config, with other accounts", func(s *stamp) {
			s.Config = "/home/me/roster"
			s.Scopes = listed("s2", "c", "north")
		}, "the account a"},
	}
	for _, tt := range tests {
		current := old
		tt.change(&current)
		err := new(run).checkOrigin(&old, &current)
		if (err == nil) != (tt.want == "") || !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%s: got the error %v, want %q", tt.name, err, tt.want)
		}
	}
}
