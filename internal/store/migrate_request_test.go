package store

import (
	"encoding/json"
	"testing"

	"github.com/cloudroster/roster/internal/store/journal"
)

func TestTheCommandLineOfAnOldJournalBecomesASpec(t *testing.T) {
	for request, want := range map[string]string{
		`{"command":"run","dir":"/w","args":["web-*","--","echo","caf%E9","--"],"env":["A"],"again":["stdin"],
		  "flags":["--batch=25%25","--ok-exit=2,3",
		           "--sudo=true","--user=bob","--pcre=true"]}`: `{"target":"t","dir":"/w",` +
			`"work":{"command":{"line":"echo caf%E9 --","env":["A"],"stdin":true,"ok_exit":[2,3]}},` +
			`"rollout":{"batch":"25%"},"sudo":{"enabled":true},"access":{"user":"bob"}}`,

		`{"command":"put","args":["t","a","b"],
		  "flags":["--sync=true","--delete=true","--exclude=x","--exclude=y","--port=2222"]}`: `{"target":"t",` +
			`"work":{"put":{"from":"a","to":"b","sync":true,"exclude":["x","y"],"delete":true}},"access":{"port":2222}}`,

		`{"command":"get","args":["t","a","b"],
		  "flags":["--mode=0640"],"again":["ask-pass","ask-sudo-pass"]}`: `{"target":"t",` +
			`"work":{"get":{"from":"a","to":"b","mode":"0640"}},` +
			`"sudo":{"ask_password":true},"access":{"ask_password":true}}`,

		`{"command":"apply","args":["t","nginx"],"vars":["a.b"],
		  "flags":["--provider=x","--provider=y"]}`: `{"target":"t",` +
			`"work":{"apply":{"tasks":["nginx"],"vars":["a.b"]}},"access":{"providers":["x","y"]}}`,

		`{"command":"schedule job","args":["--","patch","upgrade all"],
		  "flags":["--reboot=true","--timeout=1h0m0s",
		           "--sudo=false","--durable=true","--apply=false"]}`: `{"target":"t",` +
			`"work":{"command":{"line":"upgrade all","durable":true},"job":"patch"},` +
			`"rollout":{"reboot":true},"access":{"options":{"timeout":"1h0m0s"}}}`,

		`{"command":"run","args":["t"],
		  "flags":["--batch=many"]}`: "--batch: write a number of hosts, or a percentage such as 25%",

		`{"command":"put","args":["t"]}`: ErrNoSpec.Error(),
		`{"some":"other program"}`:       ErrNoSpec.Error(),
		``:                               ErrNoSpec.Error(),
	} {
		s, err := SpecOf(&journal.Run{
			Summary: journal.Summary{Target: "t"},
			Plan:    journal.Plan{Request: []byte(request)},
		})
		got, _ := json.Marshal(s)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%s:\n got %s\nwant %s", request, got, want)
		}
	}
}
