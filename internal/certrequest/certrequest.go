// Package certrequest holds the checks that every client certificate request passes before we approve it.
package certrequest

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
)

var clientUsages = []certificatesv1.KeyUsage{
	certificatesv1.UsageClientAuth, certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment,
}

// Pending reports whether nobody has approved or denied the request.
func Pending(csr *certificatesv1.CertificateSigningRequest) bool {
	return len(csr.Status.Conditions) == 0
}

// Parse decodes the request. It vouches for nothing in it.
func Parse(csr *certificatesv1.CertificateSigningRequest) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(csr.Spec.Request)
	if block == nil {
		return nil, errors.New("the request is not PEM")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("the request does not parse: %w", err)
	}
	return request, nil
}

// Identity is the one client certificate that a requester may have.
type Identity struct {
	Signer string
	User   string
	Groups []string
}

// Check returns how the request differs from the identity, if it does.
func (i Identity) Check(csr *certificatesv1.CertificateSigningRequest) error {
	request, err := Parse(csr)
	if err != nil {
		return err
	}
	subject := request.Subject
	unexpected := func(usage certificatesv1.KeyUsage) bool { return !slices.Contains(clientUsages, usage) }
	switch {
	case request.CheckSignature() != nil:
		return errors.New("the request is not signed with its own key")
	case csr.Spec.SignerName != i.Signer:
		return fmt.Errorf("the signer must be %s", i.Signer)
	case !slices.Contains(csr.Spec.Usages, certificatesv1.UsageClientAuth) || slices.ContainsFunc(csr.Spec.Usages, unexpected):
		return errors.New("the only usage must be client auth")
	case subject.CommonName != i.User:
		return fmt.Errorf("the common name must be %s", i.User)
	case !slices.Equal(slices.Sorted(slices.Values(subject.Organization)), slices.Sorted(slices.Values(i.Groups))):
		return fmt.Errorf("the organizations must be exactly %v", i.Groups)
	case len(subject.Names) != 1+len(i.Groups):
		return errors.New("the subject must hold only its common name and organizations")
	case len(request.Extensions) > 0:
		return errors.New("the request must have no alternative names or other extensions")
	}
	return nil
}

// Decide records a verdict on the request, to be sent to its approval subresource.
func Decide(csr *certificatesv1.CertificateSigningRequest, verdict certificatesv1.RequestConditionType, message string) {
	csr.Status.Conditions = append(csr.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: verdict, Status: corev1.ConditionTrue, Reason: "Fromzero" + string(verdict), Message: message,
	})
}
