package lab

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/cluster-api/util/certs"
)

// authority is a cluster's certificate authority.
type authority struct {
	keyPair
	cert *x509.Certificate
	key  crypto.Signer
}

// keyPair is a certificate and its key in PEM, and the files that hold them.
type keyPair struct {
	certPEM, keyPEM   []byte
	certFile, keyFile string
}

func newAuthority(dir string) (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: "kubernetes"}, key)
	if err != nil {
		return nil, err
	}
	pair, err := writeKeyPair(dir, cert, key)
	return &authority{keyPair: pair, cert: cert, key: key}, err
}

func (a *authority) issueClient(dir, user string, groups ...string) (keyPair, error) {
	return a.issue(dir, certs.Config{
		CommonName:   user,
		Organization: groups,
		Usages:       []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

func (a *authority) issueServer(dir string, addresses ...netip.Addr) (keyPair, error) {
	config := certs.Config{CommonName: filepath.Base(dir), Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	for _, address := range addresses {
		config.AltNames.IPs = append(config.AltNames.IPs, net.IP(address.AsSlice()))
	}
	return a.issue(dir, config)
}

func (a *authority) issue(dir string, config certs.Config) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	cert, err := config.NewSignedCert(key, a.cert, a.key)
	if err != nil {
		return keyPair{}, err
	}
	return writeKeyPair(dir, cert, key)
}

// writeKeyPair uses the file names that webhook servers look for.
func writeKeyPair(dir string, cert *x509.Certificate, key crypto.Signer) (keyPair, error) {
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return keyPair{}, err
	}
	pair := keyPair{
		certPEM:  certs.EncodeCertPEM(cert),
		keyPEM:   keyPEM,
		certFile: filepath.Join(dir, "tls.crt"),
		keyFile:  filepath.Join(dir, "tls.key"),
	}
	return pair, errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(pair.certFile, pair.certPEM, 0o600),
		os.WriteFile(pair.keyFile, pair.keyPEM, 0o600),
	)
}
