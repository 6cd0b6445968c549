package sandbox

import (
	"cmp"
	"io"
	"net/http"
	"strconv"

	"github.com/coder/websocket"
)

// The limits of an Instance Connect Endpoint.
const (
	eiceMaxConnections = 20
	eiceMaxMessageSize = 65_000
)

// serveEICE simulates an EC2 Instance Connect Endpoint.
func (c *Cloud) serveEICE(w http.ResponseWriter, r *http.Request) {
	relays := c.relays
	query := r.URL.Query()
	relays.recordWire("eice query %v, expires %s, signs %s, subprotocol %q",
		sortedKeys(query), query.Get("X-Amz-Expires"), query.Get("X-Amz-SignedHeaders"),
		r.Header.Get("Sec-WebSocket-Protocol"))
	account, region, validSignature := signatureOf(r).verify(r, "ec2-instance-connect")
	endpoint := query.Get("instanceConnectEndpointId")
	address := query.Get("privateIpAddress")
	port := query.Get("remotePort")
	seconds, _ := strconv.Atoi(query.Get("maxTunnelDuration")) // it is optional
	s, fault := c.beginRequest(r, Request{
		Action:  "openTunnel",
		Account: account,
		Place:   region,
		Filter:  address,
	})

	endpointKey := account + region + endpoint
	var overLimit bool
	relays.locked(func() {
		relays.eiceConnections[endpointKey]++
		overLimit = relays.eiceConnections[endpointKey] > eiceMaxConnections
		if overLimit {
			relays.report.Throttled++
		}
	})
	defer relays.locked(func() { relays.eiceConnections[endpointKey]-- })

	switch {
	case !relays.require(validSignature, "eice: a wrong signature"):
		fault = &Fault{Status: http.StatusForbidden, Code: "InvalidSignatureException"}
	case s.Relay.MaxTunnelSeconds > 0 && (seconds == 0 || seconds > s.Relay.MaxTunnelSeconds):
		fault = &Fault{Status: http.StatusForbidden, Code: "AccessDeniedException"}
	case port != "22" && port != "3389":
		fault = badRequest("InvalidParameter")
		fault.Message = "The specified RemotePort is not valid."
	case overLimit:
		fault = &Fault{Status: http.StatusTooManyRequests, Code: "ThrottlingException"}
	}
	socket := acceptWebSocket(w, r, fault)
	if socket == nil {
		return
	}
	defer relays.track(socket, "eice")()

	target := s.findRunning(func(in *Instance) bool {
		inEndpointsVPC := in.Account == account && in.Region == region && "eice-"+in.Network == endpoint
		return inEndpointsVPC && cmp.Or(in.PrivateIP, in.IPv6) == address
	})
	conn, err := relays.dial(target, port)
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
		if err != nil {
			return
		}
		valid := kind == websocket.MessageBinary && len(data) <= eiceMaxMessageSize
		if !relays.require(valid, "eice: a message that is text or too long") {
			return
		}
		_, _ = conn.Write(data) // if conn has failed, the copy above closes the socket
	}
}
