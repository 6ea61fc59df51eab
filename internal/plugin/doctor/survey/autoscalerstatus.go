package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const defaultStatusName = "cluster-autoscaler-status"

// Status is the part of the autoscaler's status ConfigMap that says what is wrong.
type Status struct {
	Key     client.ObjectKey `json:"-"`
	Updated time.Time        `json:"-"`

	// State is Initializing until a loop has come to its end, and then Running.
	State       string `json:"autoscalerStatus"`
	Message     string `json:"message"`
	ClusterWide struct {
		Health StatusCondition `json:"health"`
	} `json:"clusterWide"`
	NodeGroups []GroupStatus `json:"nodeGroups"`
}

// GroupStatus is what the autoscaler says of one group.
type GroupStatus struct {
	Name    string          `json:"name"`
	ScaleUp StatusCondition `json:"scaleUp"`
}

// StatusCondition is a state, with the cause if it is Backoff.
type StatusCondition struct {
	Status      string `json:"status"`
	BackoffInfo struct {
		ErrorCode    string `json:"errorCode"`
		ErrorMessage string `json:"errorMessage"`
	} `json:"backoffInfo"`
}

func parseStatus(configMap *corev1.ConfigMap) (Status, error) {
	status := Status{Key: client.ObjectKeyFromObject(configMap)}
	err := yaml.Unmarshal([]byte(configMap.Data["status"]), &status)
	if err == nil {
		status.Updated, err = time.Parse("2006-01-02 15:04:05.999999999 -0700 MST",
			configMap.Annotations["cluster-autoscaler.kubernetes.io/last-updated"])
	}
	if err != nil {
		return status, fmt.Errorf("ConfigMap %s: %w", status.Key, err)
	}
	return status, nil
}

// gatherStatuses looks in every namespace, since the autoscaler may run where no Deployment shows it.
func (c *Cluster) gatherStatuses(ctx context.Context) error {
	names := []string{defaultStatusName}
	for _, a := range c.Autoscalers {
		names = append(names, cmp.Or(a.Flag("status-config-map-name"), defaultStatusName))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		var configMaps corev1.ConfigMapList
		if err := c.client.List(ctx, &configMaps, client.MatchingFields{"metadata.name": name}); err != nil {
			return err
		}
		for i := range configMaps.Items {
			status, err := parseStatus(&configMaps.Items[i])
			if err != nil {
				return err
			}
			c.Statuses = append(c.Statuses, status)
		}
	}
	return nil
}
