package lab

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fromzero-dev/fromzero/tests/lab/internal/tools"
)

// ManagerAccount is the ServiceAccount that the manager runs as.
var ManagerAccount = client.ObjectKey{Namespace: "byoh-system", Name: "byoh-controller-manager"}

// StartManager starts the manager again after StopManager, and waits until it is ready.
func (l *Lab) StartManager(ctx context.Context) error {
	if l.manager != nil {
		return errors.New("the manager is running already")
	}
	kubeconfig, err := l.serviceAccountKubeconfig(ctx, ManagerAccount)
	if err != nil {
		return err
	}
	serving, err := l.authority.issueServer(l.path("pki", "manager"), loopback)
	if err != nil {
		return err
	}
	health, err := reservePort(loopback)
	if err != nil {
		return err
	}
	if l.managerMetrics, err = reservePort(loopback); err != nil {
		return err
	}
	args := append([]string{
		"--kubeconfig=" + kubeconfig,
		"--webhook-bind-address=" + l.managerWebhooks.String(),
		"--webhook-cert-dir=" + filepath.Dir(serving.certFile),
		"--health-probe-bind-address=" + health.String(),
		"--metrics-addr=" + l.managerMetrics.String(),
		"--enable-leader-election",
		"--leader-election-namespace=" + ManagerAccount.Namespace,
	}, l.opts.ManagerArgs...)
	if l.manager, err = l.run(ctx, tools.Manager, args...); err != nil {
		return err
	}
	return l.manager.Await(ctx, answersOK(http.DefaultClient, "http://"+health.String()+"/readyz"))
}

// StopManager ends the manager as kubelet would. Its webhooks stay registered, as in an outage.
func (l *Lab) StopManager() {
	if l.manager != nil {
		l.manager.Stop()
		l.manager = nil
	}
}

// ManagerMetrics returns the manager's /metrics page.
func (l *Lab) ManagerMetrics(ctx context.Context) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+l.managerMetrics.String()+"/metrics", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}
