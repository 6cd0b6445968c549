package sandbox

import (
	"cmp"
	"io"
	"net/http"

	"github.com/coder/websocket"
)

// serveEndpoint plays an Instance Connect Endpoint.
func (c *Cloud) serveEndpoint(w http.ResponseWriter, r *http.Request) {
	const mostConnections, largestMessage = 20, 65_000
	relays := &c.relays
	q := r.URL.Query()
	relays.saw("eice query %v, expires %s, signs %s, subprotocol %q", sortedKeys(q), q.Get("X-Amz-Expires"), q.Get("X-Amz-SignedHeaders"), r.Header.Get("Sec-WebSocket-Protocol"))
	account, region, signed := signatureOf(r).signer(r, "ec2-instance-connect")
	endpoint := q.Get("instanceConnectEndpointId")
	s, fault := c.admit(r, Request{Action: "openTunnel", Account: account, Place: region, Filter: q.Get("privateIpAddress")})
	var full bool
	relays.locked(func() {
		relays.connections[account+region+endpoint]++
		full = relays.connections[account+region+endpoint] > mostConnections
		if full {
			relays.report.Throttled++
		}
	})
	defer relays.locked(func() { relays.connections[account+region+endpoint]-- })
	switch port := q.Get("remotePort"); {
	case !relays.require(signed, "eice: a wrong signature"):
		fault = &Fault{Status: http.StatusForbidden, Code: "InvalidSignatureException"}
	case port != "22" && port != "3389":
		fault = &Fault{Status: http.StatusBadRequest, Code: "InvalidParameter", Message: "The specified RemotePort is not valid."}
	case full:
		fault = &Fault{Status: http.StatusTooManyRequests, Code: "ThrottlingException"}
	}
	socket := relays.accept(w, r, fault)
	if socket == nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	conn, err := relays.dial(s.running(func(in *Instance) bool {
		return in.Account == account && in.Region == region && "eice-"+in.Network == endpoint && cmp.Or(in.PrivateIP, in.IPv6) == q.Get("privateIpAddress")
	}), q.Get("remotePort"))
	if err != nil {
		_ = socket.Close(websocket.StatusInternalError, "Unable to connect to target")
		return
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(websocket.NetConn(relays.ctx, socket, websocket.MessageBinary), conn)
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}()
	for {
		kind, data, err := socket.Read(relays.ctx)
		if err != nil || !relays.require(kind == websocket.MessageBinary && len(data) <= largestMessage, "eice: a message that is text or too long") {
			return
		}
		_, _ = conn.Write(data) // the copy above sees the end too
	}
}
