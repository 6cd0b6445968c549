package forward

import (
	"errors"
	"io"
	"net"

	"github.com/cloudroster/roster/sshrun"
)

// join copies both ways until each has ended, and passes each end on by itself: a client may close its
// sending side and still wait for a reply. Request is the client's bytes, of which some may be buffered.
func join(client *net.TCPConn, request io.Reader, server sshrun.Stream) {
	defer server.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		switch _, err := io.Copy(server, request); {
		case err == nil:
			_ = server.CloseWrite()
		case !errors.Is(err, io.EOF): // that would be the server's close, and its reply may still be on the way
			server.Close()
		}
	}()
	if _, err := io.Copy(client, server); err != nil {
		client.Close()
		return
	}
	_ = client.SetLinger(-1)
	_ = client.CloseWrite()
	<-sent
}
