package forward

import (
	"errors"
	"io"
	"net"

	"github.com/cloudroster/roster/sshrun"
)

// Values for [net.TCPConn.SetLinger].
const (
	lingerReset   = 0  // Close discards unsent data, and resets the connection
	lingerDefault = -1 // Close sends any remaining data, and ends the connection normally
)

// relay copies data in both directions until both have ended. It passes on the end of each direction separately,
// because a client may close its sending side and still wait for a reply.
// It reads the client's data from request, which may have buffered some of it.
func relay(client *net.TCPConn, request io.Reader, server sshrun.Stream) {
	defer server.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		switch _, err := io.Copy(server, request); {
		case err == nil:
			_ = server.CloseWrite()
		case !errors.Is(err, io.EOF): // EOF means that the server has closed, and its reply may still be arriving
			server.Close()
		}
	}()
	if _, err := io.Copy(client, server); err != nil {
		client.Close()
		return
	}
	_ = client.SetLinger(lingerDefault)
	_ = client.CloseWrite()
	<-sent
}
