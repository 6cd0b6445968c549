package ssm

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// The types of message. A message of any other type is ignored.
const (
	typeInput  = "input_stream_data"
	typeOutput = "output_stream_data"
	typeAck    = "acknowledge"
	typeClosed = "channel_closed"
)

// The types of payload in typeInput and typeOutput messages.
const (
	payloadData              = 1
	payloadHandshakeRequest  = 5
	payloadHandshakeResponse = 6
	payloadHandshakeComplete = 7
	payloadFlag              = 10
)

// flagEndSession is the value of a payloadFlag that asks the agent to end the session.
const flagEndSession = 2

// maxPayloadSize is the size of the largest payload that AWS's own programs send. Larger payloads are untested.
const maxPayloadSize = 1024

// A header starts every message. In a channel_closed message the service omits PayloadType, and sets Length to 112.
type header struct {
	// Length is the offset of PayloadLength. The payload starts four bytes later.
	Length        uint32
	Type          [32]byte
	SchemaVersion uint32
	// CreatedMilli is a Unix time in milliseconds. A message in which it is zero is dropped.
	CreatedMilli uint64
	Sequence     int64
	Flags        uint64
	// ID is a UUID with its halves swapped.
	ID            [16]byte
	Digest        [32]byte
	PayloadType   uint32
	PayloadLength uint32
}

const (
	headerSize      = 120
	shortHeaderSize = 116 // without PayloadType
)

// A message is the decoded content of one WebSocket message.
type message struct {
	kind        string
	sequence    int64
	id          uuid.UUID
	payloadType uint32
	payload     []byte
}

func swapHalves(id [16]byte) [16]byte { return [16]byte(slices.Concat(id[8:], id[:8])) }

// encode returns the message's wire format, with a new id and the current time.
func (m message) encode() []byte {
	h := header{
		Length:        headerSize - 4,
		Type:          [32]byte(fmt.Appendf(nil, "%-32s", m.kind)),
		SchemaVersion: 1,
		CreatedMilli:  uint64(time.Now().UnixMilli()),
		Sequence:      m.sequence,
		ID:            swapHalves(uuid.New()),
		Digest:        sha256.Sum256(m.payload),
		PayloadType:   m.payloadType,
		PayloadLength: uint32(len(m.payload)),
	}
	if m.kind == typeAck {
		h.Flags = 3
	}
	b := make([]byte, 0, headerSize+len(m.payload))
	b, _ = binary.Append(b, binary.BigEndian, &h) // cannot fail for a fixed-size struct
	return append(b, m.payload...)
}

// parseMessage decodes b, and reports false if it is malformed or fails its digest. The payload is a slice of b.
//
// Like AWS's own programs, it takes the payload to run to the end of b, because the service sometimes sends a wrong
// PayloadLength.
func parseMessage(b []byte) (message, bool) {
	var h header
	var padded [headerSize]byte
	copy(padded[:], b)
	_, _ = binary.Decode(padded[:], binary.BigEndian, &h) // cannot fail for a fixed-size struct
	start := uint64(h.Length) + 4
	if start < shortHeaderSize || start > uint64(len(b)) {
		return message{}, false
	}
	m := message{
		kind:     strings.Trim(string(h.Type[:]), " \x00"),
		sequence: h.Sequence,
		id:       swapHalves(h.ID),
		payload:  b[start:],
	}
	if start >= headerSize {
		m.payloadType = h.PayloadType
	}
	isEmpty := len(m.payload) == 0 && h.PayloadLength == 0
	return m, isEmpty || sha256.Sum256(m.payload) == h.Digest
}

// An acknowledgement is the payload of a typeAck message. It covers only one message, not the earlier ones too.
type acknowledgement struct {
	Type       string `json:"AcknowledgedMessageType"`
	ID         string `json:"AcknowledgedMessageId"`
	Sequence   int64  `json:"AcknowledgedMessageSequenceNumber"`
	Sequential bool   `json:"IsSequentialMessage"`
}

// encodeAck returns the encoded message that acknowledges m.
func (m message) encodeAck() []byte {
	ack := acknowledgement{
		Type:       m.kind,
		ID:         m.id.String(),
		Sequence:   m.sequence,
		Sequential: true,
	}
	return message{kind: typeAck, payload: toJSON(ack)}.encode()
}

func toJSON(v any) []byte {
	encoded, _ := json.Marshal(v) // cannot fail for the types in this package
	return encoded
}
