package redact

import (
	"strings"
	"testing"

	"github.com/cloudroster/roster/internal/base/capped"
)

func TestNoPartOfASecretSurvivesInATail(t *testing.T) {
	const text = "1 KEY=SECRET-VALUE 1"
	for limit := range len(text) + 1 {
		tail := &capped.Tail{Limit: limit}
		_, _ = tail.Write([]byte(text))
		got := string(NewValues([]string{"1", "SECRET", "SECRET-VALUE"}).HideInTail(tail))
		if strings.ContainsAny(got, "SCRTVALU") || limit == len(text) && got != "1 KEY=(hidden) 1" {
			t.Errorf("the last %d bytes gave %q", limit, got)
		}
	}
}

func TestInHead(t *testing.T) {
	values := NewValues([]string{"1", "SECRET", "SECRET-VALUE"})
	tests := []struct {
		head      string
		truncated bool
		want      string
	}{
		{"1 SECRET-VALUE SECRET.", false, "1 (hidden) (hidden)."},
		{"key=SEC", false, "key=SEC"},
		{"key=SEC", true, "key="},
		{"key=SECRET-VAL", true, "key="},
		{"key=SECRET-VALUE", true, "key=(hidden)"},
		{"key=other", true, "key=other"},
		{"", true, ""},
	}
	for _, test := range tests {
		if got := string(values.HideInHead([]byte(test.head), test.truncated)); got != test.want {
			t.Errorf("InHead(%q, %t) = %q, want %q", test.head, test.truncated, got, test.want)
		}
	}
}

func TestSecretAndPasswordNames(t *testing.T) {
	tests := []struct {
		name             string
		secret, password bool
	}{
		{"DB_PASSWORD", true, true},
		{"passwd", true, true},
		{"key_passphrase", true, true},
		{"become_pass", true, true},
		{"password_file", true, false},
		{"api_token", true, false},
		{"AccessKey", true, false},
		{"bypass", false, false},
		{"key_name", false, false},
	}
	for _, test := range tests {
		if got := IsSecretName(test.name); got != test.secret {
			t.Errorf("IsSecretName(%q) = %t", test.name, got)
		}
		if got := IsPasswordName(test.name); got != test.password {
			t.Errorf("IsPasswordName(%q) = %t", test.name, got)
		}
	}
}

func TestCredentials(t *testing.T) {
	tests := []struct{ text, want string }{
		{
			`Command '['plugin', '{"SessionId": "s-1", "TokenValue": "AAE/+x=="}']' failed`,
			`Command '['plugin', '{"SessionId": "s-1", "TokenValue": "(hidden)"}']' failed`,
		},
		{`{\"TokenValue\":\"AAE\",\"a\":1}`, `{\"TokenValue\":\"(hidden)\",\"a\":1}`},
		{`{'SecretAccessKey': 'cut off`, `{'SecretAccessKey': '(hidden) off`},
		{`dial wss://host/v1?role=x&cell=AAE: EOF`, `dial wss://host/v1?(hidden) EOF`},
		{`GET /?X-Amz-Signature=ab12&port=22`, `GET /?X-Amz-Signature=(hidden)`},
		{`x-amz-security-token:IQoJ Bearer ya29.a0`, `x-amz-security-token:(hidden) Bearer (hidden)`},
		{`{SessionId:s-1 TokenValue: AAE/+x==`, `{SessionId:s-1 TokenValue: (hidden)`},
		{`ExpiredToken: The token has expired`, `ExpiredToken: The token has expired`},
	}
	for _, test := range tests {
		if got := Credentials(test.text); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
