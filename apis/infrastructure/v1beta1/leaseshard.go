package v1beta1

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// LeaseShardPrefix begins the names of the namespaces that hold the Leases of large fleets.
const LeaseShardPrefix = "byoh-leases-"

// leaseShards must never change: the manager and the agents each work a host's shard out for themselves.
const leaseShards = 64

// ShardedLease locates the second Lease of a host whose namespace has many. For each request, RBAC reads every
// RoleBinding of that request's namespace, and each host has one, so heartbeats are spread over small namespaces.
func ShardedLease(host types.NamespacedName) types.NamespacedName {
	name := host.Namespace + "." + host.Name
	return types.NamespacedName{Namespace: fmt.Sprintf("%s%02d", LeaseShardPrefix, sha256.Sum256([]byte(name))[0]%leaseShards), Name: name}
}

// HostOfLease is the inverse of ShardedLease. Any other Lease has its host's own name.
func HostOfLease(lease types.NamespacedName) types.NamespacedName {
	if namespace, name, named := strings.Cut(lease.Name, "."); named && strings.HasPrefix(lease.Namespace, LeaseShardPrefix) {
		if host := (types.NamespacedName{Namespace: namespace, Name: name}); ShardedLease(host) == lease {
			return host
		}
	}
	return lease
}
