package enrolment

import (
	"context"
	"errors"
	"fmt"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/klog/v2"

	"github.com/fromzero-dev/fromzero/hostagent/internal/kube"
)

// approvalTimeout leaves time for a person to approve. The API server drops an approved request after as long.
const approvalTimeout = time.Hour

// requestCertificate creates a CSR and waits for its certificate. Client-go's csr package would link in the whole clientset.
func requestCertificate(ctx context.Context, bootstrap *rest.Config, request *certificatesv1.CertificateSigningRequest) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, approvalTimeout)
	defer cancel()
	requests, err := kube.SigningRequests(bootstrap)
	if err != nil {
		return nil, err
	}
	if request, err = requests.Create(ctx, request); err != nil {
		return nil, err
	}
	klog.FromContext(ctx).Info("Waiting for the host's certificate", "csr", request.Name)
	var certificate []byte
	_, err = watchtools.UntilWithSync(ctx, requests.ListWatch(request.Name), request, nil, func(event watch.Event) (bool, error) {
		current, ok := event.Object.(*certificatesv1.CertificateSigningRequest)
		if !ok || event.Type == watch.Deleted || current.UID != request.UID {
			return false, errors.New("it was deleted")
		}
		certificate = current.Status.Certificate
		return len(certificate) > 0, refusal(current)
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for CertificateSigningRequest %s: %w", request.Name, err)
	}
	return certificate, nil
}

// refusal returns why a request will never get a certificate, if it will not.
func refusal(request *certificatesv1.CertificateSigningRequest) error {
	for _, condition := range request.Status.Conditions {
		if condition.Type == certificatesv1.CertificateDenied || condition.Type == certificatesv1.CertificateFailed {
			return fmt.Errorf("%s, with the reason %s: %s", condition.Type, condition.Reason, condition.Message)
		}
	}
	return nil
}
