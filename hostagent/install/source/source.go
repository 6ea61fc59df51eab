// Package source gets the files that an installation names, from a bundle or from each project's release.
// It changes nothing outside the download path.
package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

const connectTimeout = 30 * time.Second

// Request is what to get, and for which host.
type Request struct {
	infrav1.Installation

	Platform     Platform
	Proxy        infrav1.Proxy
	DownloadPath string
	// Runtime asks for containerd and runc too. A bundle brings what it has in any case.
	Runtime bool
}

type fetcher struct {
	Request

	sys       system.System
	transport http.RoundTripper
}

// Get returns the files of an installation. It uses the network only for what the download path lacks.
func Get(ctx context.Context, sys system.System, request Request) (*Contents, error) {
	transport, err := newTransport(request)
	if err != nil {
		return nil, err
	}
	defer transport.CloseIdleConnections()
	f := &fetcher{Request: request, sys: sys, transport: httpsOnly{transport}}
	if request.BundleRepo == infrav1.BundleRepoOnline {
		return f.releases(ctx)
	}
	return f.bundle(ctx)
}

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

// httpsOnly stops a redirect to plain HTTP, and the registry client's own resort to it at private addresses.
type httpsOnly struct{ http.RoundTripper }

func (h httpsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, errors.New("programs are never fetched over plain HTTP")
	}
	return h.RoundTripper.RoundTrip(request)
}

// explain adds the remedy to the failure that every private registry and mirror meets first.
func explain(err error) error {
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("the host does not trust the server's CA; put it in the installer config's caBundle: %w", err)
	}
	return err
}
