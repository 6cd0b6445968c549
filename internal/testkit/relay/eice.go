package relay

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/coder/websocket"

	"github.com/cloudroster/roster/internal/demo/sandbox"
)

// The limits of an Instance Connect Endpoint.
const (
	eiceMaxConnections = 20
	eiceMaxMessageSize = 65_000
)

// serveEICE simulates an EC2 Instance Connect Endpoint.
func (r *Services) serveEICE(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	r.recordWire("eice query %v, expires %s, signs %s, subprotocol %q",
		slices.Sorted(maps.Keys(query)), query.Get("X-Amz-Expires"), query.Get("X-Amz-SignedHeaders"),
		request.Header.Get("Sec-WebSocket-Protocol"))
	account, region, validSignature := signatureOf(request).verify(request, "ec2-instance-connect")
	endpoint := query.Get("instanceConnectEndpointId")
	address := query.Get("privateIpAddress")
	port := query.Get("remotePort")
	seconds, _ := strconv.Atoi(query.Get("maxTunnelDuration")) // it is optional
	s, fault := r.cloud.BeginRequest(request, sandbox.Request{
		Action:  "openTunnel",
		Account: account,
		Place:   region,
		Filter:  address,
	})

	endpointKey := account + region + endpoint
	var overLimit bool
	r.locked(func() {
		r.eiceConnections[endpointKey]++
		overLimit = r.eiceConnections[endpointKey] > eiceMaxConnections
		if overLimit {
			r.report.Throttled++
		}
	})
	defer r.locked(func() { r.eiceConnections[endpointKey]-- })

	maxSeconds := r.currentBehavior().MaxTunnelSeconds
	switch {
	case !r.require(validSignature, "eice: a wrong signature"):
		fault = &sandbox.Fault{Status: http.StatusForbidden, Code: "InvalidSignatureException"}
	case maxSeconds > 0 && (seconds == 0 || seconds > maxSeconds):
		fault = &sandbox.Fault{Status: http.StatusForbidden, Code: "AccessDeniedException"}
	case port != "22" && port != "3389":
		fault = sandbox.BadRequest("InvalidParameter")
		fault.Message = "The specified RemotePort is not valid."
	case overLimit:
		fault = &sandbox.Fault{Status: http.StatusTooManyRequests, Code: "ThrottlingException"}
	}
	socket := acceptWebSocket(w, request, fault)
	if socket == nil {
		return
	}
	defer r.track(socket, "eice")()

	target := findRunning(s, func(in *sandbox.Instance) bool {
		inEndpointsVPC := in.Account == account && in.Region == region && "eice-"+in.Network == endpoint
		return inEndpointsVPC && cmp.Or(in.PrivateIP, in.IPv6) == address
	})
	conn, err := r.dial(target, port)
	if err != nil {
		_ = socket.Close(websocket.StatusInternalError, "Unable to connect to target")
		return
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(websocket.NetConn(r.ctx, socket, websocket.MessageBinary), conn)
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}()
	for {
		kind, data, err := socket.Read(r.ctx)
		if err != nil {
			return
		}
		valid := kind == websocket.MessageBinary && len(data) <= eiceMaxMessageSize
		if !r.require(valid, "eice: a message that is text or too long") {
			return
		}
		_, _ = conn.Write(data) // if conn has failed, the copy above closes the socket
	}
}
