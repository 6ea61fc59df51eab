package lab

import (
	"crypto/tls"
	"net/http/httptest"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// ServedWebhook is the label of ServeWebhook's requests in this process's controller-runtime metrics.
const ServedWebhook = "lab"

// ServeWebhook answers admission requests on every path, under a certificate that the cluster's CA vouches for.
func (c *Cluster) ServeWebhook(handler admission.HandlerFunc) (*httptest.Server, error) {
	serving, err := c.authority.issueServer(c.path("pki", "webhook"), loopback)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(serving.certPEM, serving.keyPEM)
	if err != nil {
		return nil, err
	}
	timed, err := admission.StandaloneWebhook(&admission.Webhook{Handler: handler}, admission.StandaloneOptions{MetricsPath: ServedWebhook})
	if err != nil {
		return nil, err
	}
	server := httptest.NewUnstartedServer(timed)
	server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{certificate}}, true
	server.StartTLS()
	return server, nil
}
