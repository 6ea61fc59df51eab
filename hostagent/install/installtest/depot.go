// Package installtest serves bundles and releases to tests of the installer.
package installtest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// ProxiedHost is a name of the depot that only its proxy knows.
const ProxiedHost = "depot.invalid"

// A Depot is an OCI registry and a mirror of releases, over HTTPS with a CA of its own.
type Depot struct {
	// URL is the mirror's, Repository is a bundleRepo, and CA vouches for both.
	URL, Repository, CA string
	// ProxyURL is a proxy that leads to the depot, whatever it is asked for.
	ProxyURL string

	server, proxy *httptest.Server
	registry      http.Handler

	mu        sync.Mutex
	files     Files
	requests  []string
	intercept func(http.ResponseWriter, *http.Request, http.Handler)
}

// Start starts a depot on a free port of an address.
func Start(ctx context.Context, address netip.Addr) (*Depot, error) {
	pair, ca, err := selfSigned(address)
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	d := &Depot{CA: ca, files: Files{}, registry: registry.New(registry.Logger(quiet))}
	listen := func(handler http.HandlerFunc) (*httptest.Server, error) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(address, 0).String())
		return &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: quiet}}, err
	}
	if d.server, err = listen(d.record); err != nil {
		return nil, err
	}
	if d.proxy, err = listen(d.tunnel); err != nil {
		return nil, errors.Join(err, d.server.Listener.Close())
	}
	d.server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	d.server.StartTLS()
	d.proxy.Start()
	d.URL, d.Repository, d.ProxyURL = d.server.URL, d.server.Listener.Addr().String()+"/byoh", d.proxy.URL
	return d, nil
}

// Stop ends the depot.
func (d *Depot) Stop() {
	d.server.CloseClientConnections()
	d.server.Close()
	d.proxy.Close()
}

// PushBundle publishes an image of one layer, which is an archive, and returns its digest.
func (d *Depot) PushBundle(ctx context.Context, os, version, layer string) (string, error) {
	tag, err := name.NewTag(fmt.Sprintf("%s/byoh-bundle-%s_k8s:%s", d.Repository, os, version))
	if err != nil {
		return "", err
	}
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer([]byte(layer), types.DockerLayer))
	if err != nil {
		return "", err
	}
	if err := remote.Write(tag, image, remote.WithContext(ctx), remote.WithTransport(d.server.Client().Transport)); err != nil {
		return "", err
	}
	d.TakeRequests()
	digest, err := image.Digest()
	return digest.String(), err
}

// Serve adds files to the mirror.
func (d *Depot) Serve(files Files) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.Copy(d.files, files)
}

// Release is the content of each project's release, for one architecture.
type Release struct {
	Arch                                           string
	Kubernetes, Containerd, Runc, CNIPlugins       string
	Programs, ContainerdPrograms, CNIPluginsByName Files
	RuncProgram                                    string
}

// ServeRelease lays a release out as its projects do, each with its own form of checksum file.
func (d *Depot) ServeRelease(r Release) {
	files := Files{}
	for program, content := range r.Programs {
		file := path.Join("/release", r.Kubernetes, "bin/linux", r.Arch, program)
		files[file], files[file+".sha256"] = content, SHA256(content)
	}
	listed := func(file, suffix, content string) {
		files[file], files[file+suffix] = content, SHA256(content)+"  "+path.Base(file)+"\n"
	}
	listed(fmt.Sprintf("/containernetworking/plugins/releases/download/%s/cni-plugins-linux-%s-%[1]s.tgz", r.CNIPlugins, r.Arch),
		".sha256", r.CNIPluginsByName.TarGz())
	listed(fmt.Sprintf("/containerd/containerd/releases/download/%s/containerd-static-%s-linux-%s.tar.gz", r.Containerd, r.Containerd[1:], r.Arch),
		".sha256sum", r.ContainerdPrograms.TarGz())
	runc := "/opencontainers/runc/releases/download/" + r.Runc + "/runc."
	files[runc+r.Arch] = r.RuncProgram
	files[runc+"sha256sum"] = fmt.Sprintf("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n%s  runc.386\n%s  runc.%s\n-----BEGIN PGP SIGNATURE-----\n",
		SHA256("another architecture's"), SHA256(r.RuncProgram), r.Arch)
	d.Serve(files)
}

// Intercept puts a handler before the depot's own, until the next call. Nil puts none.
func (d *Depot) Intercept(handler func(w http.ResponseWriter, r *http.Request, depot http.Handler)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.intercept = handler
}

// TakeRequests returns the paths that were asked for since the last call.
func (d *Depot) TakeRequests() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	requests := d.requests
	d.requests = nil
	return requests
}

func (d *Depot) record(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	d.requests = append(d.requests, r.URL.Path)
	intercept := d.intercept
	d.mu.Unlock()
	if intercept != nil {
		intercept(w, r, http.HandlerFunc(d.answer))
		return
	}
	d.answer(w, r)
}

func (d *Depot) answer(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	content, found := d.files[r.URL.Path]
	d.mu.Unlock()
	switch {
	case strings.HasPrefix(r.URL.Path, "/v2/"):
		d.registry.ServeHTTP(w, r)
	case found:
		_, _ = io.WriteString(w, content)
	default:
		http.NotFound(w, r)
	}
}

func (d *Depot) tunnel(w http.ResponseWriter, r *http.Request) {
	depot, err := new(net.Dialer).DialContext(r.Context(), "tcp", d.server.Listener.Addr().String())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer depot.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, depot) }()
	_, _ = io.Copy(depot, client)
}
