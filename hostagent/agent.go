// Package hostagent runs on each host: it enrols it, reports on it, and joins and leaves clusters as
// its ByoHost says.
package hostagent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
	"github.com/fromzero-dev/fromzero/hostagent/enrolment"
	"github.com/fromzero-dev/fromzero/hostagent/system"
)

// accessTimeout is how long the manager may take to give a newly enrolled host its role.
const accessTimeout = 30 * time.Second

// Options are the agent's settings.
type Options struct {
	Enrolment         enrolment.Request
	SkipInstallation  bool
	HeartbeatInterval time.Duration
}

type agent struct {
	Options

	system system.System
	client client.WithWatch
	key    client.ObjectKey
}

// Run serves the host until the context ends. Stopping the agent leaves a running kubelet alone.
func Run(ctx context.Context, sys system.System, options Options) error {
	hostname, err := sys.Hostname()
	if err != nil {
		return fmt.Errorf("reading the hostname: %w", err)
	}
	name := strings.ToLower(hostname) // As kubelet names its Node.
	config, namespace, err := options.Enrolment.Credential(ctx, sys, name)
	if err != nil {
		return err
	}
	a := &agent{Options: options, system: sys, key: client.ObjectKey{Namespace: namespace, Name: name}}
	if a.client, err = newClient(config); err != nil {
		return err
	}
	// The first heartbeat makes the host claimable, so its report must come before.
	if err := a.introduce(ctx); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Serving the host", "host", a.key)

	changed := make(chan struct{}, 1)
	var tasks sync.WaitGroup
	tasks.Go(func() { a.beat(ctx) })
	tasks.Go(func() { a.watch(ctx, changed) })
	a.serve(ctx, changed)
	tasks.Wait()
	return nil
}

// introduce makes the first report. It outwaits an API server that is away, but not one that refuses.
func (a *agent) introduce(ctx context.Context) error {
	delay, refusedSince := retryDelay(), time.Time{}
	for {
		var host infrav1.ByoHost
		err := a.client.Get(ctx, a.key, &host)
		if err == nil {
			a.warnOfLabels(ctx, &host)
			if err = a.report(ctx, nil); err == nil {
				return nil
			}
		}
		switch refused := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err); {
		case !refused:
			klog.FromContext(ctx).Error(err, "Reporting to the management cluster")
		case refusedSince.IsZero():
			refusedSince = time.Now()
		case time.Since(refusedSince) > accessTimeout:
			return fmt.Errorf("%s gives no access to ByoHost %s; if that was deleted or the certificate has expired, remove the file and enrol again: %w",
				a.Enrolment.CredentialFile, a.key, err)
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(delay()):
		}
	}
}

func (a *agent) warnOfLabels(ctx context.Context, host *infrav1.ByoHost) {
	for key, value := range a.Enrolment.Labels {
		if stored, ok := host.Labels[key]; !ok || stored != value {
			klog.FromContext(ctx).Info("A label is not applied: --label counts only at enrolment; use kubectl label byohost", "label", key+"="+value)
		}
	}
}

// serve brings the host in line with its ByoHost at each change, and again after a failure.
func (a *agent) serve(ctx context.Context, changed <-chan struct{}) {
	delay := retryDelay()
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		}
		if err := a.sync(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Will try again")
			retry = time.After(delay())
		} else {
			delay, retry = retryDelay(), nil
		}
	}
}

func retryDelay() wait.DelayFunc {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 16, Cap: 15 * time.Second}.DelayFunc()
}
