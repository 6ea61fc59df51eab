package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/transport"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

const heartbeatInterval = 30 * time.Second

// beat renews each Lease once an interval, evenly spread, however slowly the API server answers.
func (f *fleet) beat(ctx context.Context, requests *sync.WaitGroup) {
	start, spacing := time.Now(), heartbeatInterval/time.Duration(f.size)
	for n := 0; sleep(ctx, time.Until(start.Add(time.Duration(n)*spacing))) == nil; n++ {
		requests.Go(func() {
			if !f.silent.Load() && f.renew(ctx, n%f.size) == nil {
				f.renewals.Add(1)
			}
		})
	}
}

func (f *fleet) renew(ctx context.Context, i int) error {
	request := f.leases.RESTClient().Patch(types.MergePatchType).Namespace(f.Namespace).Resource("leases").Name(hostName(i)).
		Body(fmt.Appendf(nil, `{"spec":{"holderIdentity":%q,"renewTime":%q}}`, hostName(i), time.Now().UTC().Format(metav1.RFC3339Micro)))
	if f.asHosts.Load() {
		request.SetHeader(transport.ImpersonateUserHeader, infrav1.HostUserPrefix+hostName(i)).
			SetHeader(transport.ImpersonateGroupHeader, infrav1.HostsGroup, infrav1.EnrolmentGroup(enrolmentID(i)))
	}
	return request.Do(ctx).Error()
}

// measureHeartbeats finds what the hosts' own identities add. For each request, RBAC reads every
// RoleBinding of the namespace, and each host has one.
func (f *fleet) measureHeartbeats(ctx context.Context, results *table) error {
	progress("measuring heartbeats")
	defer f.asHosts.Store(false)
	var loads []string
	for _, asHosts := range []bool{false, true} {
		f.asHosts.Store(asHosts)
		start, renewals := time.Now(), f.renewals.Load()
		before, beforeErr := cpuTime(f.Lab.APIServerPID())
		sleepErr := sleep(ctx, heartbeatInterval/2)
		after, err := cpuTime(f.Lab.APIServerPID())
		if err := errors.Join(beforeErr, sleepErr, err); err != nil {
			return err
		}
		loads = append(loads, fmt.Sprintf("%.2f cores at %.0f/s", ratio(after-before, time.Since(start)), float64(f.renewals.Load()-renewals)/time.Since(start).Seconds()))
	}
	*results = append(*results, row{work: "API server's CPU for heartbeats, each under its host's identity", measured: loads[1], floor: loads[0] + " as an administrator"})
	return nil
}
