// Package enrolment trades a bootstrap kubeconfig for the host's own credential, once.
package enrolment

import (
	"context"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/certificate/csr"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/klog/v2"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// approvalTimeout leaves time for a person to approve. The API server drops an approved request after as long.
const approvalTimeout = time.Hour

// Request is what a host enrols with.
type Request struct {
	// CredentialFile is the kubeconfig that enrolment writes on the host.
	CredentialFile string
	// BootstrapKubeconfig is not read once CredentialFile exists.
	BootstrapKubeconfig string
	// Namespace defaults to that of the kubeconfig's context.
	Namespace string
	Labels    map[string]string
	Lifetime  time.Duration
}

// Credential returns the host's client settings and its namespace, and enrols it first if it must.
func (r Request) Credential(ctx context.Context, sys system.System, hostName string) (*rest.Config, string, error) {
	if !system.Exists(sys, r.CredentialFile) {
		if err := r.enrol(ctx, sys, hostName); err != nil {
			return nil, "", fmt.Errorf("enrolling: %w", err)
		}
	}
	return r.load(sys.Path(r.CredentialFile))
}

func (r Request) load(path string) (*rest.Config, string, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}, &clientcmd.ConfigOverrides{})
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, "", err
	}
	if clientcmdapi.IsConfigEmpty(&raw) {
		return nil, "", fmt.Errorf("%s is empty; export it again once kubectl get bootstrapkubeconfig shows Ready", path)
	}
	direct := clientcmd.NewDefaultClientConfig(raw, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: r.Namespace}})
	config, err := direct.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	namespace, _, err := direct.Namespace()
	return config, namespace, err
}

func (r Request) enrol(ctx context.Context, sys system.System, hostName string) error {
	if r.BootstrapKubeconfig == "" {
		return fmt.Errorf("there is no credential in %s yet, so --bootstrap-kubeconfig is needed", r.CredentialFile)
	}
	bootstrap, namespace, err := r.load(r.BootstrapKubeconfig)
	if err != nil {
		return err
	}
	// The key is kept until the credential is, so that an enrolment cut short can be taken up again.
	keyFile := filepath.Join(filepath.Dir(r.CredentialFile), "enrolment.key")
	key, _, err := keyutil.LoadOrGenerateKeyFile(sys.Path(keyFile))
	if err != nil {
		return err
	}
	request, err := r.certificateRequest(key, hostName, namespace)
	if err != nil {
		return err
	}
	certificate, err := obtain(ctx, bootstrap, request)
	if err != nil {
		return explain(err)
	}
	credential, err := kubeconfig(bootstrap, namespace, certificate, key)
	if err != nil {
		return err
	}
	if err := system.WriteFile(sys, r.CredentialFile, credential, 0o600); err != nil {
		return err
	}
	return os.Remove(sys.Path(keyFile))
}

func (r Request) certificateRequest(keyPEM []byte, hostName, namespace string) (*certificatesv1.CertificateSigningRequest, error) {
	key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
	if err != nil {
		return nil, err
	}
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, errors.New("the enrolment key cannot sign")
	}
	publicKey, err := x509.MarshalPKIXPublicKey(signer.Public())
	if err != nil {
		return nil, err
	}
	request, err := certutil.MakeCSR(key, &pkix.Name{
		CommonName:   infrav1.HostUserPrefix + hostName,
		Organization: []string{infrav1.HostsGroup, infrav1.EnrolmentGroup(infrav1.EnrolmentID(publicKey))},
	}, nil, nil)
	if err != nil {
		return nil, err
	}
	return &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "byoh-csr-" + hostName + "-",
			Annotations: map[string]string{
				infrav1.EnrolNamespaceAnnotation: namespace,
				infrav1.EnrolLabelsAnnotation:    labels.Set(r.Labels).String(),
			},
		},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:           request,
			SignerName:        certificatesv1.KubeAPIServerClientSignerName,
			Usages:            []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
			ExpirationSeconds: csr.DurationToExpirationSeconds(r.Lifetime),
		},
	}, nil
}

func obtain(ctx context.Context, bootstrap *rest.Config, request *certificatesv1.CertificateSigningRequest) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, approvalTimeout)
	defer cancel()
	clients, err := kubernetes.NewForConfig(bootstrap)
	if err != nil {
		return nil, err
	}
	request, err = clients.CertificatesV1().CertificateSigningRequests().Create(ctx, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	klog.FromContext(ctx).Info("Waiting for the host's certificate", "csr", request.Name)
	return csr.WaitForCertificate(ctx, clients, request.Name, request.UID)
}

func kubeconfig(server *rest.Config, namespace string, certificate, key []byte) ([]byte, error) {
	if err := rest.LoadTLSFiles(server); err != nil {
		return nil, err
	}
	const name = "default"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: server.Host, CertificateAuthorityData: server.CAData, InsecureSkipTLSVerify: server.Insecure, TLSServerName: server.ServerName,
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: certificate, ClientKeyData: key}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}
