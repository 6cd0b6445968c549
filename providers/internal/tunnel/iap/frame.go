package iap

import (
	"encoding/binary"
	"errors"
)

// The tags that identify the type of a frame. A frame with any other tag is ignored.
const (
	tagConnected   = 1
	tagReconnected = 2
	tagData        = 4
	tagAck         = 7
)

// maxFrameData is the most data that one frame may carry.
const maxFrameData = 16384

// A frame is one WebSocket message.
type frame struct {
	tag uint16
	// data is the stream's bytes for tagData, and the session's id for tagConnected.
	data []byte
	// count is the total number of bytes received so far, for tagAck and tagReconnected.
	count uint64
}

var errShortFrame = errors.New("IAP sent a frame that is cut short")

// parseFrame decodes the frame at the start of b, and ignores any bytes after it.
func parseFrame(b []byte) (f frame, _ error) {
	if len(b) < 2 {
		return f, errShortFrame
	}
	f.tag = binary.BigEndian.Uint16(b)
	b = b[2:]
	switch f.tag {
	case tagConnected, tagData:
		if len(b) < 4 {
			return f, errShortFrame
		}
		length := binary.BigEndian.Uint32(b)
		b = b[4:]
		if uint64(length) > uint64(len(b)) {
			return f, errShortFrame
		}
		f.data = b[:length]
	case tagReconnected, tagAck:
		if len(b) < 8 {
			return f, errShortFrame
		}
		f.count = binary.BigEndian.Uint64(b)
	}
	return f, nil
}

// appendTo appends the encoded frame to b. It supports the two tags that a client sends, tagData and tagAck.
func (f frame) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint16(b, f.tag)
	if f.tag == tagAck {
		return binary.BigEndian.AppendUint64(b, f.count)
	}
	b = binary.BigEndian.AppendUint32(b, uint32(len(f.data)))
	return append(b, f.data...)
}
