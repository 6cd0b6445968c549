package ssm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cloudroster/roster/providers"
	"github.com/cloudroster/roster/providers/internal/tunnel"
	"github.com/cloudroster/roster/providers/internal/tunnel/tunneltest"
)

func output(sequence int64, payloadType uint32, payload string) message {
	return message{kind: typeOutput, sequence: sequence, payloadType: payloadType, payload: []byte(payload)}
}

const portRequest = `{"RequestedClientActions":[{"ActionType":"SessionType","ActionParameters":{"SessionType":"Port"}}]}`

func FuzzMessages(f *testing.F) {
	f.Add(output(0, payloadHandshakeRequest, portRequest).encode())
	f.Add(output(1, payloadData, "").encode())
	f.Add(output(-5, payloadData, "x").encodeAck())
	f.Add(message{kind: typeClosed, payload: []byte(`{"Output":"no"}`)}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		// The result of the digest check is ignored, because the fuzzer would never produce a valid digest.
		m, _ := parseMessage(b)
		if !bytes.HasSuffix(b, m.payload) {
			t.Errorf("%x has no payload %x", b, m.payload)
		}
		c := &channel{outbox: newOutbox(), ready: make(chan struct{})}
		c.outbox.enqueue(payloadData, []byte("x"))
		_, _, _ = c.outbox.next()
		for range 2 {
			_ = c.receive(m, make(chan []byte), io.Discard)
		}
	})
}

func TestCorruptMessageIsRejected(t *testing.T) {
	b := output(3, payloadData, "abc").encode()
	if m, ok := parseMessage(b); !ok || m.sequence != 3 || string(m.payload) != "abc" {
		t.Errorf("got %+v", m)
	}
	b[len(b)-1]++
	for size := range len(b) + 1 {
		if m, ok := parseMessage(b[:size]); ok {
			t.Errorf("%d bytes were read as %+v", size, m)
		}
	}
}

func TestInboxLimitsOutOfOrderMessages(t *testing.T) {
	var in inbox
	sequence := int64(1)
	payload := strings.Repeat("x", 1024)
	for in.accept(output(sequence, payloadData, payload)) {
		sequence++
	}
	if in.pendingBytes > maxPendingBytes+2048 {
		t.Errorf("the inbox holds %d bytes", in.pendingBytes)
	}
	if m, ok := in.next(); ok {
		t.Fatalf("message %d was delivered before message 0", m.sequence)
	}
	if !in.accept(output(1, payloadData, payload)) {
		t.Error("a full inbox did not acknowledge a duplicate")
	}
	if !in.accept(output(0, payloadData, payload)) {
		t.Fatal("a full inbox refused the message that it was waiting for")
	}
	for want := range sequence {
		if m, ok := in.next(); !ok || m.sequence != want {
			t.Fatalf("got %d, want %d", m.sequence, want)
		}
	}
}

func TestHandshakeAcceptsOnlyPlainPortSession(t *testing.T) {
	multiplexed := strings.Replace(portRequest, `"Port"`, `"Port","Properties":{"type":"LocalPortForwarding"}`, 1)
	tests := []struct{ request, unsupported string }{
		{portRequest, ""},
		{multiplexed, "LocalPortForwarding"},
		{`{"RequestedClientActions":[{"ActionType":"KMSEncryption"}]}`, "KMSEncryption"},
	}
	for _, test := range tests {
		response, err := respondToHandshake([]byte(test.request))
		wantRefusal := test.unsupported != ""
		if refused := bytes.Contains(response, []byte(`"ActionStatus":3`)); refused != wantRefusal {
			t.Errorf("%s: got the response %s", test.request, response)
		}
		if (err != nil) != wantRefusal || !strings.Contains(fmt.Sprint(err), test.unsupported) {
			t.Errorf("%s: got the error %v", test.request, err)
		}
	}
}

func closedMessage(reason string) []byte {
	return message{kind: typeClosed, payload: fmt.Appendf(nil, `{"Output":%q}`, reason)}.encode()
}

// awaitPayload reads and discards the client's messages until one has the given payload type.
func awaitPayload(p *tunneltest.Peer, payloadType uint32) []byte {
	for raw := p.Read(); raw != nil; raw = p.Read() {
		if m, ok := parseMessage(raw); ok && m.payloadType == payloadType {
			return m.payload
		}
	}
	return nil
}

// shakeHands plays the agent's side of the handshake, which uses the sequence numbers 0 and 1.
// It returns once the client has written some data, which shows that Dial has returned.
func shakeHands(p *tunneltest.Peer) {
	p.Write(output(0, payloadHandshakeRequest, portRequest).encode())
	awaitPayload(p, payloadHandshakeResponse)
	p.Write(output(1, payloadHandshakeComplete, "{}").encode())
	awaitPayload(p, payloadData)
}

// newSession returns a session on a scripted relay, and a count of its calls to Terminate.
func newSession(t *testing.T, scripts ...tunneltest.Script) (Session, *atomic.Int64) {
	terminations := new(atomic.Int64)
	url := tunneltest.Serve(t, scripts...)
	return Session{
		Client: tunnel.NewClient(new(http.Transport)),
		Stream: Stream{URL: url, Token: "first-token"},
		Sign:   func(context.Context, string) (http.Header, error) { return nil, nil },
		Resume: func(context.Context) (Stream, error) { return Stream{URL: url, Token: "second-token"}, nil },
		Terminate: func() error {
			terminations.Add(1)
			return nil
		},
	}, terminations
}

// sayHello opens the session's tunnel, writes "hello", reads until the tunnel ends, and closes it.
func sayHello(t *testing.T, s Session) (string, error) {
	t.Helper()
	conn, err := Dial(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "hello"); err != nil {
		t.Fatal(err)
	}
	got, err := io.ReadAll(conn)
	return string(got), err
}

func TestAgentOutputAndEndOfSession(t *testing.T) {
	tests := []struct {
		name string
		// sequences are the messages that the agent sends. The payload of each is its own sequence number.
		sequences []int64
		reason    string
		want      string
		// wantErr is part of the error's text, or "" for a normal end.
		wantErr string
	}{
		{name: "in order", sequences: []int64{2, 3}, want: "23"},
		{name: "reordered and duplicated", sequences: []int64{4, 2, 2, 4, 3}, want: "234"},
		{name: "gap", sequences: []int64{2, 4}, want: "2", wantErr: "data still missing"},
		{name: "closed port", reason: "connect: Connection refused", wantErr: "check that sshd is up"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			session, terminations := newSession(t, func(p *tunneltest.Peer) {
				shakeHands(p)
				for _, sequence := range test.sequences {
					p.Write(output(sequence, payloadData, fmt.Sprint(sequence)).encode())
				}
				p.Write(closedMessage(test.reason))
				awaitPayload(p, payloadFlag) // keep the socket open until the client is finished
			})
			got, err := sayHello(t, session)
			if got != test.want {
				t.Errorf("read %q, want %q", got, test.want)
			}
			if (err != nil) != (test.wantErr != "") || !strings.Contains(fmt.Sprint(err), test.wantErr) {
				t.Errorf("got the error %v, want %q", err, test.wantErr)
			}
			if terminations.Load() != 0 {
				t.Error("Terminate was called for a session that had already ended")
			}
		})
	}
}

func TestResumeResendsUnacknowledgedData(t *testing.T) {
	session, _ := newSession(t, shakeHands, func(p *tunneltest.Peer) {
		if opening := p.Read(); !bytes.Contains(opening, []byte(`"TokenValue":"second-token"`)) {
			t.Errorf("resumed with %s", opening)
		}
		resent := awaitPayload(p, payloadData)
		p.Write(output(2, payloadData, string(resent)).encode())
		p.Write(closedMessage(""))
		awaitPayload(p, payloadFlag) // keep the socket open until the client is finished
	})
	if got, err := sayHello(t, session); got != "hello" || err != nil {
		t.Errorf("read %q, %v; want hello", got, err)
	}
}

func TestFailedDialTerminatesSession(t *testing.T) {
	tests := map[string]struct {
		scripts []tunneltest.Script
		want    error
	}{
		"upgrade denied":               {nil, providers.ErrDenied},
		"socket lost before handshake": {[]tunneltest.Script{func(*tunneltest.Peer) {}}, providers.ErrTransient},
	}
	for name, test := range tests {
		session, terminations := newSession(t, test.scripts...)
		if _, err := Dial(t.Context(), session); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
		if n := terminations.Load(); n != 1 {
			t.Errorf("%s: Terminate was called %d times, want 1", name, n)
		}
	}
}
