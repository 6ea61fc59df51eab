// Package source gets the files that an installation names, from a bundle or from each project's release.
// It changes nothing outside the download path.
package source

import (
	"context"
	"net/http"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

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
