package redact

import (
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/capped"
)

func TestNoPartOfAValueSurvivesACut(t *testing.T) {
	const text = "1 KEY=SECRET-VALUE 1"
	for limit := range len(text) + 1 {
		tail := &capped.Tail{Limit: limit}
		_, _ = tail.Write([]byte(text))
		got := string(NewValues([]string{"1", "SECRET", "SECRET-VALUE"}).InTail(tail))
		if _, after, _ := strings.Cut("="+got, "KEY="); strings.ContainsAny(got, "SCRTVALU") || limit == len(text) && after != "(hidden) 1" {
			t.Errorf("the last %d bytes gave %q", limit, got)
		}
	}
}

func TestCredentials(t *testing.T) {
	for text, want := range map[string]string{
		`Command '['plugin', '{"SessionId": "s-1", "TokenValue": "AAE/+x=="}']' failed`: `Command '['plugin', '{"SessionId": "s-1", "TokenValue": "(hidden)"}']' failed`,
		`{\"TokenValue\":\"AAE\",\"a\":1}`:                                              `{\"TokenValue\":\"(hidden)\",\"a\":1}`,
		`{'SecretAccessKey': 'cut off`:                                                  `{'SecretAccessKey': '(hidden) off`,
		`dial wss://host/v1?role=x&cell=AAE: EOF`:                                       `dial wss://host/v1?(hidden) EOF`,
		`GET /?X-Amz-Signature=ab12&port=22`:                                            `GET /?X-Amz-Signature=(hidden)`,
		`x-amz-security-token:IQoJ Bearer ya29.a0`:                                      `x-amz-security-token:(hidden) Bearer (hidden)`,
		`{SessionId:s-1 TokenValue: AAE/+x==`:                                           `{SessionId:s-1 TokenValue: (hidden)`,
		`ExpiredToken: The token has expired`:                                           `ExpiredToken: The token has expired`,
	} {
		if got := Credentials(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
