package ssm

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/cloudroster/roster/providers/internal/tunnel"
)

const (
	// window bounds the messages that are kept until they are acknowledged.
	// It is enough for a round trip of a quarter of a second.
	window = 256
	// The service drops a socket that sends over 1,000 messages in a second.
	// The burst makes up for timers that fire late.
	messagesPerSecond, burst = 900, 20
	// The oldest message is sent again when its time is up, but at most this often, and so many times.
	resendInterval = 100 * time.Millisecond
	mostResends    = 3000
)

var errNoAnswer = errors.New("the SSM agent has stopped answering")

// An outbox sends messages in order, and again until each is acknowledged.
// That is needed even on a perfect network: the agent ignores data until it has reached the port.
type outbox struct {
	pace *rate.Limiter
	// work wakes the sender, and room wakes a writer.
	work, room tunnel.Signal

	mu sync.Mutex
	// kept starts at the oldest message that is not acknowledged.
	// Those before the index unsent have gone over the current socket.
	kept     []*outgoing
	unsent   int
	sequence int64
	// roundTrip is a smoothed estimate, and variation that of its error.
	roundTrip, variation time.Duration
}

type outgoing struct {
	message
	// encoded is set when it is first sent. Until then more data may be added to it.
	encoded      []byte
	sentAt       time.Time
	sends        int
	acknowledged bool
}

func newOutbox() *outbox {
	return &outbox{pace: rate.NewLimiter(messagesPerSecond, burst), work: tunnel.NewSignal(), room: tunnel.NewSignal(), roundTrip: 200 * time.Millisecond}
}

// add queues a message, even if the window is full.
func (o *outbox) add(payloadType uint32, payload []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.append(payloadType, payload)
}

func (o *outbox) append(payloadType uint32, payload []byte) {
	o.kept = append(o.kept, &outgoing{message: message{kind: typeInput, sequence: o.sequence, payloadType: payloadType, payload: payload}})
	o.sequence++
	o.work.Raise()
}

// write queues data, and waits for room. It reports false if ctx ends first.
func (o *outbox) write(ctx context.Context, data []byte) bool {
	for data = o.fit(data); len(data) > 0; data = o.fit(data) {
		select {
		case <-o.room:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// fit returns the data for which there is no room.
// It fills every message, since their number is what the service limits.
func (o *outbox) fit(data []byte) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(data) > 0 {
		if n := len(o.kept); n == 0 || !o.kept[n-1].hasRoom() {
			if n >= window {
				break
			}
			o.append(payloadData, nil)
		}
		last := o.kept[len(o.kept)-1]
		n := min(len(data), largestPayload-len(last.payload))
		last.payload = append(last.payload, data[:n]...)
		data = data[n:]
	}
	return data
}

func (m *outgoing) hasRoom() bool {
	return m.payloadType == payloadData && m.encoded == nil && len(m.payload) < largestPayload
}

func (o *outbox) acknowledge(sequence int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := sequence - (o.sequence - int64(len(o.kept)))
	if i < 0 || i >= int64(len(o.kept)) || o.kept[i].sends == 0 {
		return
	}
	if m := o.kept[i]; m.sends == 1 && !m.acknowledged { // after a second send it is not known which one was answered
		sample := time.Since(m.sentAt)
		o.variation += ((sample - o.roundTrip).Abs() - o.variation) / 4
		o.roundTrip += (sample - o.roundTrip) / 8
	}
	o.kept[i].acknowledged = true
	for len(o.kept) > 0 && o.kept[0].acknowledged {
		o.kept[0], o.kept, o.unsent = nil, o.kept[1:], max(o.unsent-1, 0)
		o.room.Raise()
		o.work.Raise()
	}
}

// send writes to one socket until that fails or ctx ends. It begins with all that an earlier one may have lost.
func (o *outbox) send(ctx context.Context, socket *tunnel.Socket) error {
	o.mu.Lock()
	o.unsent = 0
	o.mu.Unlock()
	timer := time.NewTimer(0)
	for o.pace.Wait(ctx) == nil {
		encoded, wait, err := o.next()
		for ; encoded == nil && err == nil; encoded, wait, err = o.next() {
			timer.Reset(wait)
			select {
			case <-o.work:
			case <-timer.C:
			case <-ctx.Done():
				return nil
			}
		}
		if err != nil || !socket.Write(encoded) {
			return err
		}
	}
	return nil
}

// next returns the message that is due, or else how long it is until one may be.
func (o *outbox) next() (encoded []byte, wait time.Duration, _ error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.unsent < len(o.kept) && o.kept[o.unsent].acknowledged {
		o.unsent++
	}
	if len(o.kept) == 0 {
		return nil, time.Hour, nil
	}
	m := o.kept[0]
	wait = min(max(o.roundTrip+4*o.variation, resendInterval), time.Second) - time.Since(m.sentAt)
	switch {
	case m.sends > mostResends:
		return nil, 0, errNoAnswer
	case wait <= 0 && o.unsent > 0:
	case o.unsent < len(o.kept):
		m = o.kept[o.unsent]
		o.unsent++
	default:
		return nil, wait, nil
	}
	if m.encoded == nil {
		m.encoded = m.encode()
		m.payload = nil
	}
	m.sentAt = time.Now()
	m.sends = m.sends + 1
	return m.encoded, 0, nil
}
