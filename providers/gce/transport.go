package gce

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
)

// A contextTransport replaces the context of every request with ctx.
type contextTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t contextTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.next.RoundTrip(r.WithContext(t.ctx))
}

// An apiTransport adds the quota project's header, which Google's clients omit when they are given an HTTP client.
// It also turns an HTTP 200 that is really a failure into an error.
type apiTransport struct {
	quotaProject string
	next         http.RoundTripper
}

func (t apiTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(withQuotaProject(r, t.quotaProject))
	if err != nil || reply.StatusCode != http.StatusOK {
		return reply, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, err
	}
	// The clients ignore unknown fields, so they would decode an error in an HTTP 200 as an empty last page.
	// An operation is different: its error is a field that the caller reads.
	var failure struct {
		Kind  string
		Error *json.RawMessage
	}
	hasError := bytes.Contains(body, []byte(`"error"`)) && json.Unmarshal(body, &failure) == nil && failure.Error != nil
	if hasError && failure.Kind != "compute#operation" {
		var detail struct{ Code int }
		_ = json.Unmarshal(*failure.Error, &detail) // it may have any shape
		reply.StatusCode = max(detail.Code, http.StatusBadRequest)
	}
	if isGatewayReply(body) {
		return nil, errNotAPage
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return reply, nil
}

// withQuotaProject returns a request that is billed to a project, unless that is "".
func withQuotaProject(r *http.Request, project string) *http.Request {
	if project != "" {
		r = r.Clone(r.Context())
		r.Header.Set("X-Goog-User-Project", project)
	}
	return r
}

// isGatewayReply recognizes a reply from a gateway rather than from the API, such as {"message":"ok"}.
// No Google API has a top-level message field.
func isGatewayReply(body []byte) bool {
	const maxSize = 4 << 10
	var reply struct{ Message *string }
	return len(body) <= maxSize && json.Unmarshal(body, &reply) == nil && reply.Message != nil
}
