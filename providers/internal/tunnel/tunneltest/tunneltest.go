// Package tunneltest runs scripted WebSocket relays on loopback, for the tests of the tunnel protocols.
package tunneltest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
)

// A Script plays the relay's side of one WebSocket. When it returns, the connection is dropped without a close frame.
type Script func(*Peer)

// A Peer is the relay's end of a WebSocket. Its methods ignore errors, which the client under test will see.
type Peer struct {
	// Request is the request that opened the WebSocket.
	Request *http.Request

	ctx  context.Context
	conn *websocket.Conn
}

// Serve starts a relay that runs until the test ends, and returns its URL.
// The first script handles the first connection, and so on. Further connections get HTTP 403.
func Serve(t *testing.T, scripts ...Script) string {
	var connections atomic.Int64
	var running sync.WaitGroup
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i := int(connections.Add(1)) - 1
		if i >= len(scripts) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		running.Add(1)
		defer running.Done()
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // allow any Origin
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		conn.SetReadLimit(-1)
		scripts[i](&Peer{Request: r, ctx: t.Context(), conn: conn})
	}))
	t.Cleanup(func() {
		server.Close()
		running.Wait() // server.Close does not wait for upgraded connections
	})
	return server.URL
}

// Read returns the client's next message, or nil once the socket has closed.
func (p *Peer) Read() []byte {
	_, message, err := p.conn.Read(p.ctx)
	if err != nil {
		return nil
	}
	return message
}

// Write sends a binary message.
func (p *Peer) Write(message []byte) { _ = p.conn.Write(p.ctx, websocket.MessageBinary, message) }

// WriteText sends a text message.
func (p *Peer) WriteText(text string) { _ = p.conn.Write(p.ctx, websocket.MessageText, []byte(text)) }

// Close sends a close frame.
func (p *Peer) Close(code int, reason string) { _ = p.conn.Close(websocket.StatusCode(code), reason) }
