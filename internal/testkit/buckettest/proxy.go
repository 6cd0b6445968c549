package buckettest

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/cloudroster/roster/internal/testkit"
)

// A Proxy stands in front of a server with the API of S3 or of Cloud Storage. It is safe for concurrent use.
type Proxy struct {
	URL string

	mu     sync.Mutex
	delay  time.Duration
	fault  Fault
	log    []string
	bodies bytes.Buffer
}

// A Fault is a way for requests to go wrong. The zero value is none.
type Fault struct {
	// Match selects the requests whose "METHOD URL" contains it. Times, unless it is zero, limits how many.
	Match string
	Times int
	// Status, if set, is the reply in place of the server's.
	Status int
	// LoseReply drops the connection after the server has carried the request out.
	LoseReply bool
	// DropConditions makes a write to Cloud Storage unconditional. S3's conditions are signed, and cannot be dropped.
	DropConditions bool
}

// StartProxy starts a proxy on loopback.
func StartProxy(t testkit.T, server string) *Proxy {
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target) // it keeps the Host header, which S3's signature covers
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: 100}
	forward.ErrorLog = log.New(io.Discard, "", 0)
	p := new(Proxy)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serve(w, r, forward) }))
	t.Cleanup(listener.Close)
	p.URL = listener.URL
	return p
}

// SetDelay adds time to each request.
func (p *Proxy) SetDelay(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = delay
}

// SetFault replaces the fault.
func (p *Proxy) SetFault(f Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = f
}

// TakeLog returns the requests since the last call, as "METHOD URL", and all their bodies.
func (p *Proxy) TakeLog() (requests []string, bodies string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests, bodies = p.log, p.bodies.String()
	p.log = nil
	p.bodies.Reset()
	return requests, bodies
}

// note logs a request, and returns what is to happen to it.
func (p *Proxy) note(line string, body []byte) (Fault, time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, line)
	p.bodies.Write(body)
	fault := p.fault
	if !strings.Contains(line, fault.Match) {
		return Fault{}, p.delay
	}
	if p.fault.Times--; p.fault.Times == 0 {
		p.fault = Fault{}
	}
	return fault, p.delay
}

// s3Codes are the error codes that S3 gives with some statuses.
var s3Codes = map[int]string{403: "AccessDenied", 409: "ConditionalRequestConflict", 500: "InternalError", 503: "SlowDown"}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	body, _ := io.ReadAll(r.Body) // the server notices a body that was cut short
	r.Body = io.NopCloser(bytes.NewReader(body))
	fault, delay := p.note(r.Method+" "+r.URL.RequestURI(), body)
	time.Sleep(delay)
	if fault.DropConditions {
		query := r.URL.Query()
		query.Del("ifGenerationMatch")
		r.URL.RawQuery = query.Encode()
	}
	switch {
	case fault.Status != 0 && strings.Contains(r.URL.Path, "/storage/v1/"):
		w.WriteHeader(fault.Status)
		fmt.Fprintf(w, `{"error":{"code":%d,"message":"a test's fault"}}`, fault.Status)
	case fault.Status != 0:
		w.WriteHeader(fault.Status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>a test's fault</Message></Error>", s3Codes[fault.Status])
	case fault.LoseReply:
		forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	default:
		forward.ServeHTTP(w, r)
	}
}
