package main

import (
	"context"
	"errors"

	"github.com/spf13/pflag"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/fromzero-dev/fromzero/apis/nutanix"
)

// admissionOptions configure all that concerns the autoscaler's node groups, of any provider.
type admissionOptions struct {
	autoscalerUsers []string
}

func (o *admissionOptions) addFlags(fs *pflag.FlagSet) {
	fs.StringSliceVar(&o.autoscalerUsers, "autoscaler-users", []string{"system:serviceaccount:*:*cluster-autoscaler*"},
		"User names, with * as a wildcard, whose scale-ups are held to the supply of hosts.")
}

func (o *admissionOptions) setup(_ context.Context, mgr ctrl.Manager) error {
	return errors.Join(nutanix.AddToScheme(mgr.GetScheme()), bootstrapv1.AddToScheme(mgr.GetScheme()))
}
