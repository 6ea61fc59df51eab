package server

import (
	"crypto/tls"
	"path/filepath"

	"google.golang.org/grpc/credentials"
	certutil "k8s.io/client-go/util/cert"
)

// MutualTLS serves with a folder's tls.crt and tls.key, to clients that its ca.crt vouches for.
// Connections are few and long, so it reads the files for each and needs no restart on renewal.
func MutualTLS(dir string) (credentials.TransportCredentials, error) {
	if _, err := loadTLS(dir); err != nil {
		return nil, err
	}
	return credentials.NewTLS(&tls.Config{
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return loadTLS(dir) },
	}), nil
}

func loadTLS(dir string) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err != nil {
		return nil, err
	}
	authorities, err := certutil.NewPool(filepath.Join(dir, "ca.crt"))
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    authorities,
	}, nil
}
