package tunnel

import (
	"errors"
	"testing"

	"github.com/cloudroster/roster/providers"
)

func TestUpgradeErrorExplain(t *testing.T) {
	tests := []struct {
		err  UpgradeError
		want error
	}{
		{UpgradeError{Status: 429}, providers.ErrThrottled},
		{UpgradeError{Status: 400, Code: "ThrottlingException"}, providers.ErrThrottled},
		{UpgradeError{Status: 403, Code: "RequestLimitExceeded"}, providers.ErrThrottled},
		{UpgradeError{Status: 401}, providers.ErrDenied},
		{UpgradeError{Status: 403}, providers.ErrDenied},
		{UpgradeError{Status: 503}, providers.ErrTransient},
		{UpgradeError{Status: 404}, nil},
	}
	for _, test := range tests {
		got := test.err.Explain("grant it")
		if !errors.Is(got.Kind, test.want) {
			t.Errorf("%+v: got the kind %v, want %v", test.err, got.Kind, test.want)
		}
		if wantHint := errors.Is(test.want, providers.ErrDenied); (got.Hint == "grant it") != wantHint {
			t.Errorf("%+v: got the hint %q", test.err, got.Hint)
		}
	}
}

func TestCloseErrorText(t *testing.T) {
	for closed, want := range map[CloseError]string{
		{Code: CodeLost, Reason: "EOF"}:    "the connection to the relay was lost: EOF",
		{Code: 4003}:                       "the relay closed the tunnel with code 4003",
		{Code: 4003, Reason: "no backend"}: "the relay closed the tunnel with code 4003: no backend",
	} {
		if got := closed.Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
