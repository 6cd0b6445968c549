package ssm

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// takeNext waits for the next message that is due, and decodes it.
func takeNext(t *testing.T, o *outbox) message {
	t.Helper()
	encoded, err := o.awaitNext(t.Context())
	m, ok := parseMessage(encoded)
	if err != nil || !ok {
		t.Fatalf("got %x, %v", encoded, err)
	}
	return m
}

func TestOutboxFillsEachMessage(t *testing.T) {
	tests := []struct{ writes, wantPayloads []int }{
		{[]int{1, 2, 3}, []int{6}},
		{[]int{1024, 1}, []int{1024, 1}},
		{[]int{1000, 1100}, []int{1024, 1024, 52}},
	}
	for _, test := range tests {
		o := newOutbox()
		for _, size := range test.writes {
			o.tryWrite(make([]byte, size))
		}
		var got []int
		for _, m := range o.queue {
			got = append(got, len(m.payload))
		}
		if !slices.Equal(got, test.wantPayloads) {
			t.Errorf("writes of %v bytes made payloads of %v, want %v", test.writes, got, test.wantPayloads)
		}
	}
}

func TestOutboxWindowOpensOnlyWhenOldestMessageIsAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOutbox()
		rest := o.tryWrite(make([]byte, (sendWindow+3)*maxPayloadSize))
		takeNext(t, o)
		takeNext(t, o)
		steps := []struct {
			ack      int64
			wantLeft int // in messages
		}{
			{-1, 3},
			{2, 3}, // not sent yet, so the acknowledgement is ignored
			{1, 3},
			{0, 1},
			{0, 1},
		}
		for _, step := range steps {
			o.handleAck(step.ack)
			rest = o.tryWrite(rest)
			if left := len(rest) / maxPayloadSize; left != step.wantLeft {
				t.Fatalf("after acknowledging %d, %d messages do not fit; want %d", step.ack, left, step.wantLeft)
			}
		}
	})
}

func TestOutboxResendsOldestMessageAndThenGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOutbox()
		o.enqueue(payloadData, []byte("a"))
		o.enqueue(payloadData, []byte("b"))
		takeNext(t, o)
		takeNext(t, o)
		for range maxResends {
			start := time.Now()
			m := takeNext(t, o)
			if waited := time.Since(start); m.sequence != 0 || waited != 200*time.Millisecond {
				t.Fatalf("resent message %d after %v, want message 0 after 200ms", m.sequence, waited)
			}
		}
		if _, err := o.awaitNext(t.Context()); !errors.Is(err, errNoAnswer) {
			t.Errorf("got %v, want %v", err, errNoAnswer)
		}
	})
}
