package login

import (
	"errors"
	"io"

	"github.com/cloudroster/roster/sshrun"
)

// A relay passes a jump host's channel through pipes. Closing a channel only
// asks the other side to close it, which a frozen jump host never does;
// closing a pipe takes effect at once.
type relay struct {
	reader  *io.PipeReader
	writer  *io.PipeWriter
	channel sshrun.Stream
}

func newRelay(channel sshrun.Stream) *relay {
	fromHost, received := io.Pipe()
	toSend, toHost := io.Pipe()
	go func() {
		_, err := io.Copy(received, channel)
		received.CloseWithError(err)
	}()
	go func() {
		_, err := io.Copy(channel, toSend)
		toSend.CloseWithError(err)
		_ = channel.CloseWrite()
	}()
	return &relay{reader: fromHost, writer: toHost, channel: channel}
}

func (r *relay) Read(b []byte) (int, error) { return r.reader.Read(b) }

func (r *relay) Write(b []byte) (int, error) { return r.writer.Write(b) }

func (r *relay) CloseWrite() error { return r.writer.Close() }

func (r *relay) Close() error {
	go r.channel.Close()
	return errors.Join(r.reader.Close(), r.writer.Close())
}
