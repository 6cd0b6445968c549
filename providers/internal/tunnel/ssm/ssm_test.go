package ssm

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
)

func output(sequence int64, payloadType uint32, payload string) message {
	return message{kind: typeOutput, sequence: sequence, payloadType: payloadType, payload: []byte(payload)}
}

const portRequest = `{"RequestedClientActions":[{"ActionType":"SessionType","ActionParameters":{"SessionType":"Port"}}]}`

func FuzzMessages(f *testing.F) {
	f.Add(output(0, payloadHandshakeRequest, portRequest).encode())
	f.Add(output(1, payloadData, "").encode())
	f.Add(output(-5, payloadData, "x").acknowledgement())
	f.Add(message{kind: typeClosed, payload: []byte(`{"Output":"no"}`)}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		// The digest is not asked for, or the fuzzer would never get past it.
		m, _ := parse(b)
		if !bytes.HasSuffix(b, m.payload) {
			t.Errorf("%x has no payload %x", b, m.payload)
		}
		c := &channel{out: newOutbox(), ready: make(chan struct{})}
		c.out.add(payloadData, []byte("x"))
		_, _, _ = c.out.next()
		for range 2 {
			_ = c.receive(m, make(chan []byte), io.Discard)
		}
	})
}

func TestADamagedMessageIsDropped(t *testing.T) {
	b := output(3, payloadData, "abc").encode()
	if m, ok := parse(b); !ok || m.sequence != 3 || string(m.payload) != "abc" {
		t.Errorf("got %+v", m)
	}
	b[len(b)-1]++
	for size := range len(b) + 1 {
		if m, ok := parse(b[:size]); ok {
			t.Errorf("%d bytes were read as %+v", size, m)
		}
	}
}

func TestEarlyMessagesAreHeldOnlyUpToABound(t *testing.T) {
	var in inbox
	sequence := int64(1)
	payload := strings.Repeat("x", 1024)
	for in.accept(output(sequence, payloadData, payload)) {
		sequence++
	}
	if _, ready := in.next(); ready || in.size > mostHeld+2048 || !in.accept(output(1, payloadData, payload)) || !in.accept(output(0, payloadData, payload)) {
		t.Fatalf("it holds %d bytes, and gave one out of order or refused one that it needs", in.size)
	}
	for want := range sequence {
		if m, ok := in.next(); !ok || m.sequence != want {
			t.Fatalf("got %d, want %d", m.sequence, want)
		}
	}
}

func TestOnlyAPlainPortSessionIsAccepted(t *testing.T) {
	for request, want := range map[string]string{
		portRequest: "",
		strings.Replace(portRequest, `"Port"`, `"Port","Properties":{"type":"LocalPortForwarding"}`, 1): "LocalPortForwarding",
		`{"RequestedClientActions":[{"ActionType":"KMSEncryption"}]}`:                                   "KMSEncryption",
	} {
		response, err := answer([]byte(request))
		if refuses := bytes.Contains(response, []byte(`"ActionStatus":3`)); refuses != (want != "") || refuses != (err != nil) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %s, %v", request, response, err)
		}
	}
}
