package source

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	connectTimeout   = 30 * time.Second
	maxResponseBytes = 4 << 20
)

func newTransport(request Request) (*http.Transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the host's trust store: %w", err)
	}
	roots.AppendCertsFromPEM([]byte(request.CABundle))
	proxy := (&httpproxy.Config{HTTPSProxy: request.Proxy.HTTPS, NoProxy: request.Proxy.NoProxy}).ProxyFunc()
	return &http.Transport{
		Proxy:                 func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: 2 * time.Minute, // A caching mirror fetches the file before it answers.
		DisableCompression:    true,            // A checksum is of the file as it is stored.
	}, nil
}

// httpsOnly refuses a redirect to plain HTTP, and the registry client's fallback to it for private addresses.
type httpsOnly struct{ http.RoundTripper }

func (h httpsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, errors.New("programs are never fetched over plain HTTP")
	}
	return h.RoundTripper.RoundTrip(request)
}

// limitResponses bounds the size of every registry response but layers, since the registry client reads manifests,
// tokens and errors into memory whole.
type limitResponses struct{ http.RoundTripper }

func (l limitResponses) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	for request.Response != nil { // A registry may redirect to a store that has other paths.
		request = request.Response.Request
	}
	if isLayer := response.StatusCode == http.StatusOK && path.Base(path.Dir(request.URL.Path)) == "blobs"; !isLayer {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	}
	return response, nil
}

// explain puts a failure of the transport in the operator's terms.
func explain(err error) error {
	if errors.As(err, new(*http.MaxBytesError)) {
		return fmt.Errorf("the registry sent a manifest, token or error that is larger than %d MiB", maxResponseBytes>>20)
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("the host does not trust the server's CA; put it in the installer config's caBundle: %w", err)
	}
	return err
}
