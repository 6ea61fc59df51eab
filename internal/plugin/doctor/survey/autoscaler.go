package survey

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Autoscaler is a Deployment of Cluster Autoscaler with the clusterapi provider.
type Autoscaler struct {
	*appsv1.Deployment

	Container corev1.Container
	// InManagement is true if it runs in the management cluster.
	InManagement bool
}

// Flags returns each value that a flag is given.
func (a *Autoscaler) Flags(name string) []string {
	var values []string
	// Splitting at spaces finds the flags in a shell's -c too.
	words := strings.Fields(strings.Join(slices.Concat(a.Container.Command, a.Container.Args), " "))
	for i, word := range words {
		switch key, value, hasValue := strings.Cut(word, "="); {
		case key != "--"+name && key != "-"+name:
		case hasValue:
			values = append(values, strings.Trim(value, `"'`))
		case i+1 < len(words) && !strings.HasPrefix(words[i+1], "-"):
			values = append(values, words[i+1])
		default:
			values = append(values, "true")
		}
	}
	return values
}

// Flag returns the last value of a flag, or "".
func (a *Autoscaler) Flag(name string) string {
	values := a.Flags(name)
	slices.Reverse(values)
	return cmp.Or(values...)
}

// Ignores reports whether its flags have it plan without a taint.
func (a *Autoscaler) Ignores(taint corev1.Taint) bool {
	return slices.Contains(slices.Concat(a.Flags("startup-taint"), a.Flags("ignore-taint"), a.Flags("status-taint")), taint.Key) ||
		slices.ContainsFunc(a.Flags("startup-taint-prefix"), func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
}

// Env returns the value of an environment variable, or "".
func (a *Autoscaler) Env(name string) string {
	if i := slices.IndexFunc(a.Container.Env, func(env corev1.EnvVar) bool { return env.Name == name }); i >= 0 {
		return a.Container.Env[i].Value
	}
	return ""
}

var imageVersion = regexp.MustCompile(`:v?(\d+\.\d+\.\d+)[^/]*$`)

// Version is its image's tag, or nil if that is no version.
func (a *Autoscaler) Version() *version.Version {
	if tag := imageVersion.FindStringSubmatch(a.Container.Image); tag != nil {
		parsed, _ := version.ParseGeneric(tag[1])
		return parsed
	}
	return nil
}

// Filters returns the terms of each --node-group-auto-discovery. A group must meet all the terms of one.
func (a *Autoscaler) Filters() []map[string]string {
	var filters []map[string]string
	for _, flag := range a.Flags("node-group-auto-discovery") {
		terms := map[string]string{}
		for term := range strings.SplitSeq(strings.TrimPrefix(flag, "clusterapi:"), ",") {
			if key, value, ok := strings.Cut(term, "="); ok {
				terms[key] = value
			}
		}
		filters = append(filters, terms)
	}
	return filters
}

// Watches returns the one namespace that it watches, which is the first that any filter names, or "".
func (a *Autoscaler) Watches() string {
	var namespace string
	for _, terms := range a.Filters() {
		namespace = cmp.Or(namespace, terms["namespace"])
	}
	// A variable in this place is as a rule the pod's own namespace.
	if strings.Contains(namespace, "$") {
		return a.Namespace
	}
	return namespace
}

// Discovers reports whether it would find the group.
func (a *Autoscaler) Discovers(group *Group) bool {
	filters := a.Filters()
	meets := func(terms map[string]string) bool { return len(Unmet(terms, group)) == 0 }
	return cmp.Or(a.Watches(), group.Namespace) == group.Namespace && (len(filters) == 0 || slices.ContainsFunc(filters, meets))
}

// Unmet returns the terms of a filter that the group does not meet.
func Unmet(terms map[string]string, group *Group) map[string]string {
	unmet := map[string]string{}
	for key, want := range terms {
		got := group.Labels[key]
		switch key {
		case "namespace":
			got = group.Namespace
		case "clusterName":
			got = group.Cluster().Name
		}
		// A $(VARIABLE) is filled in by kubelet, so it may be anything.
		if got != want && !strings.Contains(want, "$") {
			unmet[key] = want
		}
	}
	return unmet
}

// user returns who it is in the management cluster, or "" if a kubeconfig decides that.
func (a *Autoscaler) user() string {
	inCluster := a.Flag("cloud-config") == "" && (a.Flag("kubeconfig") == "" || a.Flag("clusterapi-cloud-config-authoritative") == "true")
	if !a.InManagement || !inCluster {
		return ""
	}
	return serviceAccountUser(a.Namespace, cmp.Or(a.Spec.Template.Spec.ServiceAccountName, "default"))
}

func (s *surveyor) gatherAutoscalers(ctx context.Context) {
	if len(s.Clusters) == 0 {
		return
	}
	inManagement, err := listAutoscalers(ctx, s.client, true)
	listed := s.read("the management cluster's Deployments", err)
	for _, cluster := range s.Clusters {
		cluster.Autoscalers = slices.DeleteFunc(slices.Clone(inManagement), func(a *Autoscaler) bool { return !s.meantFor(a, cluster) })
		if !cluster.Reached {
			continue
		}
		cluster.AutoscalersKnown = listed
		if !cluster.SelfManaged {
			own, err := listAutoscalers(ctx, cluster.client, false)
			cluster.Autoscalers = append(cluster.Autoscalers, own...)
			cluster.AutoscalersKnown = s.read("the Deployments of cluster "+cluster.String(), err) && listed
		}
		cluster.StatusesKnown = s.read("the autoscaler's status in cluster "+cluster.String(), cluster.gatherStatuses(ctx))
	}
	s.gatherDenials(ctx)
}

// meantFor reports whether an autoscaler in the management cluster has to do with a Cluster.
func (s *surveyor) meantFor(a *Autoscaler, cluster *Cluster) bool {
	return cluster.SelfManaged && a.Flag("kubeconfig") == "" ||
		slices.ContainsFunc(a.Filters(), func(terms map[string]string) bool {
			return terms["clusterName"] == cluster.Name && cmp.Or(terms["namespace"], cluster.Namespace) == cluster.Namespace
		}) ||
		slices.ContainsFunc(s.Groups, func(group *Group) bool { return group.Cluster() == cluster.ObjectKey && a.Discovers(group) })
}

func listAutoscalers(ctx context.Context, reader client.Reader, inManagement bool) ([]*Autoscaler, error) {
	var deployments appsv1.DeploymentList
	if err := reader.List(ctx, &deployments); err != nil {
		return nil, err
	}
	var found []*Autoscaler
	for i := range deployments.Items {
		for _, container := range deployments.Items[i].Spec.Template.Spec.Containers {
			a := &Autoscaler{Deployment: &deployments.Items[i], Container: container, InManagement: inManagement}
			if a.Flag("cloud-provider") == "clusterapi" {
				found = append(found, a)
			}
		}
	}
	return found, nil
}
