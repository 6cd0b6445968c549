package testkit

import (
	"net/http"
	"net/http/httptest"
)

// A Transport passes each request straight to a handler. It uses no socket, so it works on a simulated clock.
type Transport struct{ Handler http.Handler }

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(r *http.Request) (reply *http.Response, err error) {
	defer func() {
		if aborted := recover(); aborted != nil && r.Context().Err() == nil {
			panic(aborted)
		}
		if err = r.Context().Err(); err != nil {
			reply = nil
		}
	}()
	recorder := httptest.NewRecorder()
	t.Handler.ServeHTTP(recorder, r.Clone(r.Context()))
	return recorder.Result(), nil
}
