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

// The types of message. Any other is passed over.
const (
	typeInput  = "input_stream_data"
	typeOutput = "output_stream_data"
	typeAck    = "acknowledge"
	typeClosed = "channel_closed"
)

// The types of payload in the two streams.
const (
	payloadData              = 1
	payloadHandshakeRequest  = 5
	payloadHandshakeResponse = 6
	payloadHandshakeComplete = 7
	payloadFlag              = 10
)

// largestPayload is what the vendor's programs keep to. More is untested.
const largestPayload = 1024

// A header starts every message. The service leaves PayloadType out of channel_closed, and makes Length 112 to say so.
type header struct {
	// Length is the offset of the payload's length, which the payload follows.
	Length        uint32
	Type          [32]byte
	SchemaVersion uint32
	// CreatedMilli must not be zero, or the message is dropped.
	CreatedMilli uint64
	Sequence     int64
	Flags        uint64
	// ID is a UUID with its halves swapped.
	ID            [16]byte
	Digest        [32]byte
	PayloadType   uint32
	PayloadLength uint32
}

const headerSize, shortHeaderSize = 120, 116

// A message is what one WebSocket message holds.
type message struct {
	kind        string
	sequence    int64
	id          uuid.UUID
	payloadType uint32
	payload     []byte
}

func swapHalves(id [16]byte) [16]byte { return [16]byte(slices.Concat(id[8:], id[:8])) }

// encode gives the message its id and its time.
func (m message) encode() []byte {
	h := header{
		Length: headerSize - 4, Type: [32]byte([]byte(fmt.Sprintf("%-32s", m.kind))), SchemaVersion: 1, CreatedMilli: uint64(time.Now().UnixMilli()),
		Sequence: m.sequence, ID: swapHalves(uuid.New()), Digest: sha256.Sum256(m.payload), PayloadType: m.payloadType, PayloadLength: uint32(len(m.payload)),
	}
	if m.kind == typeAck {
		h.Flags = 3
	}
	b, _ := binary.Append(make([]byte, 0, headerSize+len(m.payload)), binary.BigEndian, &h) // its size is fixed
	return append(b, m.payload...)
}

// parse reports false for a message that is malformed or damaged. The payload is part of b. Like the vendor's programs
// it takes the payload's end from the message, not from PayloadLength, which the service sometimes gets wrong.
func parse(b []byte) (message, bool) {
	var h header
	var padded [headerSize]byte
	copy(padded[:], b)
	_, _ = binary.Decode(padded[:], binary.BigEndian, &h) // its size is fixed
	start := uint64(h.Length) + 4
	if start < shortHeaderSize || start > uint64(len(b)) {
		return message{}, false
	}
	m := message{kind: strings.Trim(string(h.Type[:]), " \x00"), sequence: h.Sequence, id: swapHalves(h.ID), payload: b[start:]}
	if start >= headerSize {
		m.payloadType = h.PayloadType
	}
	return m, len(m.payload) == 0 && h.PayloadLength == 0 || sha256.Sum256(m.payload) == h.Digest
}

// An acknowledgement covers one message, and not those before it.
type acknowledgement struct {
	Type       string `json:"AcknowledgedMessageType"`
	ID         string `json:"AcknowledgedMessageId"`
	Sequence   int64  `json:"AcknowledgedMessageSequenceNumber"`
	Sequential bool   `json:"IsSequentialMessage"`
}

func (m message) acknowledgement() []byte {
	return message{kind: typeAck, payload: toJSON(acknowledgement{m.kind, m.id.String(), m.sequence, true})}.encode()
}

func toJSON(v any) []byte {
	encoded, _ := json.Marshal(v) // these values hold nothing that JSON cannot
	return encoded
}
