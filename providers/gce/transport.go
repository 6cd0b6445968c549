package gce

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
)

// A boundTransport gives every request a context.
type boundTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.next.RoundTrip(r.WithContext(t.ctx))
}

// An apiTransport does what Google's clients leave out when they are given an HTTP client.
type apiTransport struct {
	quotaProject string
	next         http.RoundTripper
}

func (t apiTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.quotaProject != "" {
		r = r.Clone(r.Context())
		r.Header.Set("X-Goog-User-Project", t.quotaProject)
	}
	reply, err := t.next.RoundTrip(r)
	if err != nil || reply.StatusCode != http.StatusOK {
		return reply, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, err
	}
	// The clients drop fields that they do not know, so they would read an error in a 200 as an empty last page.
	var failure struct{ Error *json.RawMessage }
	if bytes.Contains(body, []byte(`"error"`)) && json.Unmarshal(body, &failure) == nil && failure.Error != nil {
		var detail struct{ Code int }
		_ = json.Unmarshal(*failure.Error, &detail) // it may have any shape
		reply.StatusCode = max(detail.Code, http.StatusBadRequest)
	}
	if isOnlyAMessage(body) {
		return nil, errNotAPage
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return reply, nil
}

// isOnlyAMessage recognises a gateway's own answer, such as {"message":"ok"}. No Google API has that field at the top.
func isOnlyAMessage(body []byte) bool {
	const longest = 4 << 10
	var reply struct{ Message *string }
	return len(body) <= longest && json.Unmarshal(body, &reply) == nil && reply.Message != nil
}
