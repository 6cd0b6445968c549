package relay

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// An ssmMessage is a message of the SSM data channel, in its wire format.
// This file shares no code with roster's client, so that the two are less likely to make the same mistake.
type ssmMessage []byte

// The offsets of the fields in a message. The header length holds the offset of the payload length.
const (
	ssmHeaderLengthAt  = 0
	ssmKindAt          = 4
	ssmSchemaVersionAt = 36
	ssmCreatedAt       = 40
	ssmSequenceAt      = 48
	ssmFlagsAt         = 56
	ssmIDAt            = 64
	ssmDigestAt        = 80
	ssmPayloadTypeAt   = 112
	ssmPayloadLengthAt = 116
	ssmPayloadAt       = 120
)

// The types of payload.
const (
	ssmPayloadData              = 1
	ssmPayloadHandshakeRequest  = 5
	ssmPayloadHandshakeResponse = 6
	ssmPayloadHandshakeComplete = 7
	ssmPayloadFlag              = 10
)

const (
	ssmMaxPayloadSize = 1024
	// ssmEndSession is the value of an ssmPayloadFlag that ends the session.
	ssmEndSession = 2
)

// The values of a message's flags.
const (
	ssmFlagsFirstMessage = 1
	ssmFlagsAck          = 3
)

func newSSMMessage(kind string, sequence int64, flags uint64, payloadType uint32, payload []byte) ssmMessage {
	be := binary.BigEndian
	digest := sha256.Sum256(payload)
	m := make(ssmMessage, ssmPayloadAt)
	be.PutUint32(m[ssmHeaderLengthAt:], ssmPayloadLengthAt)
	copy(m[ssmKindAt:], fmt.Sprintf("%-32s", kind))
	be.PutUint32(m[ssmSchemaVersionAt:], 1)
	be.PutUint64(m[ssmCreatedAt:], uint64(time.Now().UnixMilli()))
	be.PutUint64(m[ssmSequenceAt:], uint64(sequence))
	be.PutUint64(m[ssmFlagsAt:], flags)
	copy(m[ssmIDAt:ssmDigestAt], rand.Text())
	copy(m[ssmDigestAt:], digest[:])
	be.PutUint32(m[ssmPayloadTypeAt:], payloadType)
	be.PutUint32(m[ssmPayloadLengthAt:], uint32(len(payload)))
	return append(m, payload...)
}

// newSSMClosedMessage returns a channel_closed message. Like the real service, and only for this kind of message,
// it pads the kind with zero bytes instead of spaces, and omits the payload type.
func newSSMClosedMessage(reason string) ssmMessage {
	payload, _ := json.Marshal(sandbox.Object{"MessageType": "channel_closed", "SchemaVersion": 1, "Output": reason})
	m := newSSMMessage("channel_closed"+strings.Repeat("\x00", 18), 0, 0, 0, payload)
	binary.BigEndian.PutUint32(m[ssmHeaderLengthAt:], ssmPayloadTypeAt)
	return slices.Delete(m, ssmPayloadTypeAt, ssmPayloadLengthAt)
}

func (m ssmMessage) uint32At(offset int) uint32 { return binary.BigEndian.Uint32(m[offset:]) }
func (m ssmMessage) uint64At(offset int) uint64 { return binary.BigEndian.Uint64(m[offset:]) }

func (m ssmMessage) createdMilli() uint64 { return m.uint64At(ssmCreatedAt) }
func (m ssmMessage) sequence() int64      { return int64(m.uint64At(ssmSequenceAt)) }
func (m ssmMessage) payloadType() uint32  { return m.uint32At(ssmPayloadTypeAt) }
func (m ssmMessage) payload() []byte      { return m[ssmPayloadAt:] }

func (m ssmMessage) kind() string {
	return strings.TrimRight(string(m[ssmKindAt:ssmSchemaVersionAt]), " ")
}

// id returns the message's UUID as text. In the header, the two halves of the UUID are swapped.
func (m ssmMessage) id() string {
	id := []byte(m[ssmIDAt:ssmDigestAt])
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[8:12], id[12:14], id[14:16], id[0:2], id[2:8])
}

func (m ssmMessage) valid() bool {
	if len(m) < ssmPayloadAt {
		return false
	}
	digest := sha256.Sum256(m.payload())
	return m.uint32At(ssmHeaderLengthAt) == ssmPayloadLengthAt &&
		m.uint32At(ssmSchemaVersionAt) == 1 &&
		m.createdMilli() != 0 &&
		bytes.Equal(m[ssmDigestAt:ssmPayloadTypeAt], digest[:]) &&
		int(m.uint32At(ssmPayloadLengthAt)) == len(m.payload()) &&
		len(m.payload()) <= ssmMaxPayloadSize
}

// describe returns a line for [Report.Wire]. It omits whatever differs between messages of the same kind.
func (m ssmMessage) describe() string {
	var fields sandbox.Object
	if m.payloadType() != ssmPayloadData {
		_ = json.Unmarshal(m.payload(), &fields) // a flag is not JSON, and has no fields
	}
	return fmt.Sprintf("ssm %s, flags %d, payload type %d %v",
		m.kind(), m.uint64At(ssmFlagsAt), m.payloadType(), slices.Sorted(maps.Keys(fields)))
}

// An ssmAck is the payload of an acknowledge message.
type ssmAck struct {
	Kind       string `json:"AcknowledgedMessageType"`
	ID         string `json:"AcknowledgedMessageId"`
	Sequence   int64  `json:"AcknowledgedMessageSequenceNumber"`
	Sequential bool   `json:"IsSequentialMessage"`
}

// ack returns the correct acknowledgement of m.
func (m ssmMessage) ack() ssmAck {
	return ssmAck{
		Kind:       m.kind(),
		ID:         m.id(),
		Sequence:   m.sequence(),
		Sequential: true,
	}
}
