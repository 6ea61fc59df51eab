package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/fromzero-dev/fromzero/apis/infrastructure/v1beta1"
)

// workloadTimeout ends the wait for a cluster that only the management cluster's network can reach.
const workloadTimeout = 10 * time.Second

// Cluster is the Cluster of some group, and what is in it.
type Cluster struct {
	client.ObjectKey

	// Object is nil if it is missing or could not be read.
	Object  *clusterv1.Cluster
	Missing bool
	// Reached is true if the fields below were read.
	Reached bool
	// SelfManaged is true if it is the management cluster too.
	SelfManaged bool
	HasPod      bool
	Nodes       []corev1.Node

	// Autoscalers are the Deployments that may scale it. AutoscalersKnown is false if some may be unseen.
	Autoscalers      []*Autoscaler
	AutoscalersKnown bool
	// Statuses are what they have written, with StatusesKnown likewise.
	Statuses      []Status
	StatusesKnown bool

	client client.Client
}

// Machine is a Machine and what it is made of. Each pointer is nil if there is no such object.
type Machine struct {
	*clusterv1.Machine

	Group     *Group
	Cluster   *Cluster
	Byo       *infrav1.ByoMachine
	Bootstrap *infrav1.BootstrapKubeconfig
	Node      *corev1.Node
}

// ClusterOf returns the Cluster of a group that was asked for.
func (s *Survey) ClusterOf(group *Group) *Cluster { return s.cluster(group.Cluster()) }

func (s *Survey) cluster(key client.ObjectKey) *Cluster {
	if i := slices.IndexFunc(s.Clusters, func(cluster *Cluster) bool { return cluster.ObjectKey == key }); i >= 0 {
		return s.Clusters[i]
	}
	return nil
}

func (s *surveyor) gatherClusters(ctx context.Context) {
	// The UID of kube-system tells one cluster from another, whatever address each is reached at.
	var management corev1.Namespace
	s.read("the management cluster's identity", s.client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &management))
	for _, group := range s.Groups {
		if s.ClusterOf(group) != nil {
			continue
		}
		cluster := &Cluster{ObjectKey: group.Cluster()}
		s.Clusters = append(s.Clusters, cluster)
		var object clusterv1.Cluster
		if err := s.client.Get(ctx, cluster.ObjectKey, &object); err != nil {
			cluster.Missing = s.absent("Cluster "+cluster.String(), err)
			continue
		}
		cluster.Object = &object
		cluster.Reached = s.read("the Nodes and autoscaler of cluster "+cluster.String(), s.reach(ctx, cluster, &management))
	}
}

func (s *surveyor) reach(ctx context.Context, cluster *Cluster, management *corev1.Namespace) error {
	config, err := s.workloadConfig(ctx, cluster.ObjectKey)
	if err != nil {
		return fmt.Errorf("%w; pass --workload-kubeconfig", err)
	}
	config.QPS, config.Burst, config.Timeout = s.config.QPS, s.config.Burst, cmp.Or(s.config.Timeout, workloadTimeout)
	workload, err := connect(config)
	if err != nil {
		return err
	}
	var system corev1.Namespace
	var nodes corev1.NodeList
	if err := workload.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return err
	}
	if err := workload.List(ctx, &nodes); err != nil {
		return err
	}
	cluster.client, cluster.Nodes, cluster.SelfManaged = workload, nodes.Items, system.UID == management.UID
	return nil
}

func (s *surveyor) workloadConfig(ctx context.Context, cluster client.ObjectKey) (*rest.Config, error) {
	if s.Workload != nil {
		return rest.CopyConfig(s.Workload), nil
	}
	data, err := kubeconfig.FromSecret(ctx, s.client, cluster)
	if err != nil {
		return nil, err
	}
	return selfContained(data)
}

// selfContained reads a kubeconfig that someone else wrote. It must not run a program on this machine, or
// send one of its files to a server.
func selfContained(data []byte) (*rest.Config, error) {
	config, err := clientcmd.Load(data)
	if err != nil {
		return nil, err
	}
	for _, user := range config.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil || cmp.Or(user.TokenFile, user.ClientCertificate, user.ClientKey) != "" {
			return nil, errors.New("its kubeconfig Secret would run a program or read a file on this machine")
		}
	}
	return clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
}

// gatherMachines takes the groups' Machines. Unless one group was named it takes all others on hosts too,
// such as a control plane's.
func (s *surveyor) gatherMachines(ctx context.Context) {
	var machines clusterv1.MachineList
	var byoMachines infrav1.ByoMachineList
	s.read("Machines", s.client.List(ctx, &machines, client.InNamespace(s.Namespace)))
	s.read("ByoMachines", s.client.List(ctx, &byoMachines, client.InNamespace(s.Namespace)))
	byos, configs := byKey(byoMachines.Items), byKey(s.BootstrapConfigs)
	nodes := map[*Cluster]map[client.ObjectKey]*corev1.Node{}
	for _, cluster := range s.Clusters {
		nodes[cluster] = byKey(cluster.Nodes)
	}
	for i := range machines.Items {
		m := &Machine{Machine: &machines.Items[i]}
		named := func(name string) client.ObjectKey { return client.ObjectKey{Namespace: m.Namespace, Name: name} }
		m.Group, m.Cluster = s.groupOf(m.Machine), s.cluster(named(m.Spec.ClusterName))
		m.Node = nodes[m.Cluster][client.ObjectKey{Name: m.Status.NodeRef.Name}]
		if ref := m.Spec.InfrastructureRef; ref.Kind == infrav1.ByoMachineKind {
			m.Byo = byos[named(ref.Name)]
		}
		if ref := m.Spec.Bootstrap.ConfigRef; ref.Kind == infrav1.BootstrapKubeconfigKind {
			m.Bootstrap = configs[named(ref.Name)]
		}
		if m.Group != nil || s.Group == "" && m.Byo != nil {
			s.Machines = append(s.Machines, m)
		}
	}
}

func (s *surveyor) groupOf(machine *clusterv1.Machine) *Group {
	for _, group := range s.Groups {
		if key, value := group.MemberLabel(); group.Namespace == machine.Namespace && machine.Labels[key] == value {
			return group
		}
	}
	return nil
}

func byKey[T any, P interface {
	*T
	client.Object
}](items []T) map[client.ObjectKey]P {
	index := make(map[client.ObjectKey]P, len(items))
	for i := range items {
		index[client.ObjectKeyFromObject(P(&items[i]))] = &items[i]
	}
	return index
}
