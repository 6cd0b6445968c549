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
	// sendWindow limits the number of unacknowledged messages.
	// It is enough to send at the full rate with a round trip of a quarter of a second.
	sendWindow = 256

	// messagesPerSecond is below 1,000, the rate at which the service drops a socket.
	messagesPerSecond = 900
	// messageBurst makes up for timers that fire late.
	messageBurst = 20

	// The oldest unacknowledged message is resent after a timeout that follows the round-trip time, within these limits.
	minResendTimeout = 100 * time.Millisecond
	maxResendTimeout = time.Second
	// maxResends is how many times one message is resent before the tunnel fails.
	maxResends = 3000
)

var errNoAnswer = errors.New("the SSM agent has stopped answering")

// An outbox sends messages in order, and resends each until it is acknowledged.
// Resending is needed even on a perfect network, because the agent ignores data until it has connected to the port.
type outbox struct {
	limiter *rate.Limiter
	// wakeSender tells send that a message may be due.
	wakeSender tunnel.Signal
	// spaceFreed tells write that queue has shrunk.
	spaceFreed tunnel.Signal

	mu sync.Mutex
	// queue starts at the oldest unacknowledged message.
	queue []*queuedMessage
	// firstUnsent is the index in queue of the first message that has not been sent on the current socket.
	firstUnsent  int
	nextSequence int64
	// roundTrip is the smoothed round-trip time, and roundTripVariation is its smoothed deviation, as in TCP.
	roundTrip          time.Duration
	roundTripVariation time.Duration
}

type queuedMessage struct {
	message
	// encoded is set when the message is first sent. Until then, more data may be added to its payload.
	encoded      []byte
	sentAt       time.Time
	timesSent    int
	acknowledged bool
}

func (m *queuedMessage) canGrow() bool {
	return m.payloadType == payloadData && m.encoded == nil && len(m.payload) < maxPayloadSize
}

func newOutbox() *outbox {
	return &outbox{
		limiter:    rate.NewLimiter(messagesPerSecond, messageBurst),
		wakeSender: tunnel.NewSignal(),
		spaceFreed: tunnel.NewSignal(),
		roundTrip:  200 * time.Millisecond,
	}
}

// enqueue queues one message, even if the window is full.
func (o *outbox) enqueue(payloadType uint32, payload []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.enqueueLocked(payloadType, payload)
}

func (o *outbox) enqueueLocked(payloadType uint32, payload []byte) {
	m := message{
		kind:        typeInput,
		sequence:    o.nextSequence,
		payloadType: payloadType,
		payload:     payload,
	}
	o.queue = append(o.queue, &queuedMessage{message: m})
	o.nextSequence++
	o.wakeSender.Notify()
}

// write queues data, and blocks while the window is full. It reports false if ctx ends first.
func (o *outbox) write(ctx context.Context, data []byte) bool {
	for {
		data = o.tryWrite(data)
		if len(data) == 0 {
			return true
		}
		select {
		case <-o.spaceFreed:
		case <-ctx.Done():
			return false
		}
	}
}

// tryWrite queues as much of data as the window allows, and returns the rest.
// It fills each message before it starts another, because the service limits the number of messages.
func (o *outbox) tryWrite(data []byte) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(data) > 0 {
		if n := len(o.queue); n == 0 || !o.queue[n-1].canGrow() {
			if n >= sendWindow {
				break
			}
			o.enqueueLocked(payloadData, nil)
		}
		last := o.queue[len(o.queue)-1]
		n := min(len(data), maxPayloadSize-len(last.payload))
		last.payload = append(last.payload, data[:n]...)
		data = data[n:]
	}
	return data
}

// handleAck records that the agent has received one message. It ignores a message that has not been sent.
func (o *outbox) handleAck(sequence int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	oldestSequence := o.nextSequence - int64(len(o.queue))
	i := sequence - oldestSequence
	if i < 0 || i >= int64(len(o.queue)) || o.queue[i].timesSent == 0 {
		return
	}
	m := o.queue[i]
	// A message that was resent gives no round-trip time, because the acknowledgement could be for either copy.
	if m.timesSent == 1 && !m.acknowledged {
		sample := time.Since(m.sentAt)
		deviation := (sample - o.roundTrip).Abs()
		o.roundTripVariation += (deviation - o.roundTripVariation) / 4
		o.roundTrip += (sample - o.roundTrip) / 8
	}
	m.acknowledged = true
	for len(o.queue) > 0 && o.queue[0].acknowledged {
		o.queue[0] = nil // let the message be garbage collected
		o.queue = o.queue[1:]
		o.firstUnsent = max(o.firstUnsent-1, 0)
		o.spaceFreed.Notify()
		o.wakeSender.Notify()
	}
}

// send writes messages to one socket until a write fails or ctx ends. Its only error is errNoAnswer.
// It starts by resending every unacknowledged message, which the previous socket may have lost.
func (o *outbox) send(ctx context.Context, socket *tunnel.Socket) error {
	o.mu.Lock()
	o.firstUnsent = 0
	o.mu.Unlock()
	for o.limiter.Wait(ctx) == nil {
		encoded, err := o.awaitNext(ctx)
		if encoded == nil {
			return err
		}
		if !socket.Write(encoded) {
			break
		}
	}
	return nil
}

// awaitNext blocks until a message is due, and returns it. It returns no message and no error if ctx ends first.
func (o *outbox) awaitNext(ctx context.Context) ([]byte, error) {
	for {
		encoded, wait, err := o.next()
		if encoded != nil || err != nil {
			return encoded, err
		}
		select {
		case <-o.wakeSender:
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, nil
		}
	}
}

// next returns the message to send now, and marks it as sent. If none is due, it returns how long to wait.
func (o *outbox) next() (encoded []byte, wait time.Duration, _ error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.firstUnsent < len(o.queue) && o.queue[o.firstUnsent].acknowledged {
		o.firstUnsent++
	}
	if len(o.queue) == 0 {
		return nil, time.Hour, nil
	}
	oldest := o.queue[0]
	untilResend := o.resendTimeout() - time.Since(oldest.sentAt)
	switch {
	case oldest.timesSent > maxResends:
		return nil, 0, errNoAnswer
	case o.firstUnsent > 0 && untilResend <= 0:
		return oldest.markSent(), 0, nil
	case o.firstUnsent < len(o.queue):
		m := o.queue[o.firstUnsent]
		o.firstUnsent++
		return m.markSent(), 0, nil
	}
	return nil, untilResend, nil
}

func (o *outbox) resendTimeout() time.Duration {
	return min(max(o.roundTrip+4*o.roundTripVariation, minResendTimeout), maxResendTimeout)
}

// markSent records that the message is being sent, and returns its wire format.
func (m *queuedMessage) markSent() []byte {
	if m.encoded == nil {
		m.encoded = m.encode()
		m.payload = nil
	}
	m.sentAt = time.Now()
	m.timesSent++
	return m.encoded
}
