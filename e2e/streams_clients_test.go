package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
)

// streamClient is a client of one proxy. It has one HTTP/2 connection for gRPC and one
// for the rest, so its streams are neighbours.
type streamClient struct {
	*proxy
	http1, http2 http.RoundTripper
	grpc         *grpc.ClientConn
}

func newStreamClient(t *testing.T, p *proxy) *streamClient {
	t.Helper()
	http1 := new(http.Transport)
	t.Cleanup(http1.CloseIdleConnections)

	socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", p.Addr)
	require.NoError(t, err)
	t.Cleanup(func() { socket.Close() })
	var taken atomic.Bool
	shared := &http.Transport{
		Protocols: new(http.Protocols), MaxConnsPerHost: 1, HTTP2: &http.HTTP2Config{StrictMaxConcurrentRequests: true},
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			if taken.Swap(true) {
				return nil, errors.New("the one HTTP/2 connection is lost")
			}
			return socket, nil
		},
	}
	shared.Protocols.SetUnencryptedHTTP2(true)

	rpc, err := grpc.NewClient("passthrough:///"+p.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	require.NoError(t, err)
	t.Cleanup(func() { rpc.Close() })
	return &streamClient{p, http1, shared, rpc}
}

// streamKind is a way to open a stream. Its run returns when the stream has ended.
type streamKind struct {
	name   string
	duplex bool
	run    func(context.Context, *streamClient, *flow) error
}

var (
	webSocketKinds = []streamKind{
		{"WebSocket over HTTP1", true, func(ctx context.Context, c *streamClient, f *flow) error { return c.webSocket(ctx, c.http1, f) }},
		{"WebSocket over HTTP2", true, func(ctx context.Context, c *streamClient, f *flow) error {
			return c.webSocket(ctx, upgradeByConnect{c.http2}, f)
		}},
	}
	eventKinds = []streamKind{
		eventKind("EventSource over HTTP1", false, http.MethodGet, "text/event-stream"),
		eventKind("EventSource over HTTP2", true, http.MethodGet, "text/event-stream"),
		eventKind("events by GET over HTTP1", false, http.MethodGet, ""),
		eventKind("events by GET over HTTP2", true, http.MethodGet, ""),
		eventKind("events by POST over HTTP1", false, http.MethodPost, ""),
		eventKind("events by POST over HTTP2", true, http.MethodPost, "application/json, text/event-stream"),
	}
	grpcKinds = []streamKind{{"gRPC both ways", true, grpcBothWays}, {"gRPC from the server", false, grpcFromServer}}
)

func (f *flow) httpHeader() http.Header {
	header := http.Header{}
	for name, value := range f.header {
		header.Set(name, value)
	}
	return header
}

// refusedStreamError is the status and the reason, as in "401 revoked".
type refusedStreamError struct{ outcome string }

func (r refusedStreamError) Error() string { return r.outcome }

func streamRefusal(response *http.Response) error {
	r := reply{status: response.StatusCode}
	_ = json.NewDecoder(response.Body).Decode(&r)
	return refusedStreamError{r.String()}
}

func (c *streamClient) webSocket(ctx context.Context, transport http.RoundTripper, f *flow) error {
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}, HTTPHeader: f.httpHeader(), Host: f.host}
	conn, response, err := websocket.Dial(ctx, "ws://"+c.Addr+f.path, options) //nolint:bodyclose // Dial does
	switch {
	case err == nil:
		f.exchange(ctx, conn, f.down)
	case response != nil:
		return streamRefusal(response)
	}
	return err
}

// upgradeByConnect carries an HTTP/1.1 handshake over HTTP/2 (RFC 8441).
type upgradeByConnect struct{ http.RoundTripper }

func (u upgradeByConnect) RoundTrip(upgrade *http.Request) (*http.Response, error) {
	request := upgrade.Clone(upgrade.Context())
	body, out := io.Pipe()
	request.Method, request.Body = http.MethodConnect, body
	request.Header.Del("Connection")
	request.Header.Del("Upgrade")
	// net/http sends this pseudo-header, but refuses a request that starts out with it.
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { request.Header.Set(":protocol", "websocket") }}
	response, err := u.RoundTripper.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err == nil && response.StatusCode == http.StatusOK {
		response.StatusCode = http.StatusSwitchingProtocols
		response.Header.Set("Connection", "Upgrade")
		response.Header.Set("Upgrade", "websocket")
		response.Body = struct {
			io.ReadCloser
			io.Writer
		}{response.Body, out}
	}
	return response, err
}

// eventKind reads server-sent events. A POST keeps uploading meanwhile.
func eventKind(name string, overHTTP2 bool, method, accept string) streamKind {
	return streamKind{name, method == http.MethodPost, func(ctx context.Context, c *streamClient, f *flow) error {
		request, _ := http.NewRequestWithContext(ctx, method, "http://"+c.Addr+f.path, nil)
		if request.Host, request.Header = f.host, f.httpHeader(); accept != "" {
			request.Header.Set("Accept", accept)
		}
		if f.duplex {
			body, out := io.Pipe()
			request.Body = body
			go func() {
				defer out.Close()
				f.send(ctx, func() error { _, err := io.WriteString(out, "tick\n"); return err })
			}()
		}
		transport := c.http1
		if overHTTP2 {
			transport = c.http2
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return streamRefusal(response)
		}
		f.down.receive(readsFrom(response.Body))
		return nil
	}}
}

func (f *flow) outgoing(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, metadata.New(f.header))
}

func grpcBothWays(ctx context.Context, c *streamClient, f *flow) error {
	stream, err := grpc_testing.NewTestServiceClient(c.grpc).FullDuplexCall(f.outgoing(ctx), grpc.CallAuthority(f.host))
	if err == nil {
		go f.send(ctx, func() error { return stream.Send(new(grpc_testing.StreamingOutputCallRequest)) })
		f.down.receive(func() error { _, err := stream.Recv(); return err })
	}
	return err
}

func grpcFromServer(ctx context.Context, c *streamClient, f *flow) error {
	stream, err := grpc_health_v1.NewHealthClient(c.grpc).Watch(f.outgoing(ctx), nil, grpc.CallAuthority(f.host))
	if err == nil {
		f.down.receive(func() error { _, err := stream.Recv(); return err })
	}
	return err
}
