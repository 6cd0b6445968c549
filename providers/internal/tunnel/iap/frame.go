package iap

import (
	"encoding/binary"
	"errors"
)

// The tags of frames. Any other is passed over.
const (
	tagConnected   = 1
	tagReconnected = 2
	tagData        = 4
	tagAck         = 7
)

const largestData = 16384

// A frame is one message. Depending on its tag it has data, which may be a session's id, or a count of bytes.
type frame struct {
	tag   uint16
	data  []byte
	count uint64
}

var errShortFrame = errors.New("IAP sent a frame that is cut short")

// parseFrame passes over any bytes that follow the frame.
func parseFrame(b []byte) (f frame, _ error) {
	if len(b) < 2 {
		return f, errShortFrame
	}
	f.tag = binary.BigEndian.Uint16(b)
	b = b[2:]
	switch f.tag {
	case tagConnected, tagData:
		if len(b) < 4 || uint64(binary.BigEndian.Uint32(b)) > uint64(len(b)-4) {
			return f, errShortFrame
		}
		f.data = b[4:][:binary.BigEndian.Uint32(b)]
	case tagReconnected, tagAck:
		if len(b) < 8 {
			return f, errShortFrame
		}
		f.count = binary.BigEndian.Uint64(b)
	}
	return f, nil
}

// appendTo is for the two kinds of frame that a client sends.
func (f frame) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint16(b, f.tag)
	if f.tag == tagAck {
		return binary.BigEndian.AppendUint64(b, f.count)
	}
	return append(binary.BigEndian.AppendUint32(b, uint32(len(f.data))), f.data...)
}
