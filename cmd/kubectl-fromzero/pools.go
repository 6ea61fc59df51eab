package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/fromzero-dev/fromzero/internal/accelerator"
	"github.com/fromzero-dev/fromzero/internal/capacity"
	"github.com/fromzero-dev/fromzero/internal/nodegroup"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor"
	"github.com/fromzero-dev/fromzero/internal/plugin/doctor/survey"
)

// blank fills a cell that does not apply.
const blank = "-"

type poolsOptions struct {
	connection connection
	all        bool
	output     format
}

func newPoolsCommand() *cobra.Command {
	var o poolsOptions
	cmd := &cobra.Command{
		Use:               "pools",
		Short:             "List each group's bounds, replicas, node size, and the hosts that it holds and could get",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.connection = connect(cmd)
	cmd.Flags().BoolVarP(&o.all, "all-namespaces", "A", false, "List the groups of every namespace")
	o.output.addFlag(cmd)
	cmd.AddCommand(newPlanCommand(o.connection))
	return cmd
}

func (o poolsOptions) run(cmd *cobra.Command) error {
	state, err := o.connection.groups(cmd.Context(), o.all)
	if err != nil {
		return err
	}
	for _, group := range state.Groups {
		if counted := group.Sources.Byo != nil && group.Sources.Byo.Status.Hosts != nil; group.Partial && !counted {
			fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", partial(group))
		}
	}
	hintAtOtherNamespaces(cmd, state)
	pools := doctor.Pools(state)
	if err := render(cmd.OutOrStdout(), o.output, pools, o.table); err != nil || o.output != "" {
		return err
	}
	for _, pool := range pools {
		if hosts := pool.Hosts; hosts != nil && hosts.Shortage != "" && hosts.Reclaimable == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), oneLine(pool.Namespace+"/"+pool.Name+" can get no further host now: "+hosts.Shortage))
		}
	}
	return nil
}

// groups surveys the groups of the namespace, or of all.
func (c connection) groups(ctx context.Context, all bool) (*survey.Survey, error) {
	config, namespace, err := c.target()
	if err != nil {
		return nil, err
	}
	if all {
		namespace = ""
	}
	state, err := survey.TakeGroups(ctx, config, survey.Options{Namespace: namespace})
	if err == nil && state.NoClusterAPI {
		err = errors.New("this cluster does not serve Cluster API's v1beta2; use the management cluster's context")
	}
	return state, err
}

func partial(group *survey.Group) string {
	return "the templates or hosts of " + group.ID() + " could not be read; kubectl fromzero doctor says why"
}

func (o poolsOptions) table(pools []doctor.Pool) string {
	var text strings.Builder
	table := printers.GetNewTabWriter(&text)
	row := func(namespace string, cells ...string) {
		if o.all {
			cells = slices.Insert(cells, 0, namespace)
		}
		for i, cell := range cells {
			cells[i] = oneLine(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("NAMESPACE", "NAME", "CLUSTER", "MIN", "MAX", "REPLICAS", "CPU", "MEMORY", "GPU", "HELD", "FREE HOSTS", "ON/OFF", "SOURCE")
	for _, pool := range pools {
		name, least, most := pool.Name, blank, blank
		if pool.Kind != nodegroup.MachineDeploymentKind {
			name = strings.ToLower(pool.Kind) + "/" + name
		}
		if pool.InvalidBounds {
			least, most = "<invalid>", "<invalid>"
		} else if pool.Bounds != nil {
			least, most = fmt.Sprint(pool.Bounds.Min), fmt.Sprint(pool.Bounds.Max)
		}
		if pool.KeptMax != nil {
			most = fmt.Sprint(*pool.KeptMax, " of ", most)
		}
		held, free, power := hostCells(pool)
		row(pool.Namespace, name, pool.Cluster, least, most, fmt.Sprint(pool.Replicas),
			amount(pool.Node, corev1.ResourceCPU), amount(pool.Node, corev1.ResourceMemory), devices(pool.Node), held, free, power,
			cmp.Or(pool.Origins.String(), blank))
	}
	_ = table.Flush() // A strings.Builder takes every write.
	return text.String()
}

func hostCells(pool doctor.Pool) (held, free, power string) {
	hosts := pool.Hosts
	if hosts == nil {
		return blank, blank, blank
	}
	held, free = fmt.Sprint(hosts.Held), fmt.Sprintf("%d/%d", hosts.Free, hosts.Matching)
	if pool.Interruptible {
		held += " (interruptible)"
	}
	var notes []string
	if hosts.Reclaimable > 0 {
		notes = append(notes, fmt.Sprint(hosts.Reclaimable, " to take back"))
	}
	if pool.Topology.Required {
		notes = append(notes, "in one "+pool.Topology.Key)
	}
	if hosts.Quota != "" {
		notes = append(notes, "quota "+hosts.Quota)
	}
	if len(notes) > 0 {
		free += " (" + strings.Join(notes, ", ") + ")"
	}
	return held, free, fmt.Sprintf("%d/%d", hosts.Matching-hosts.Off, hosts.Off)
}

func amount(node corev1.ResourceList, name corev1.ResourceName) string {
	if quantity, ok := node[name]; ok {
		return quantity.String()
	}
	return "<unknown>"
}

func devices(node corev1.ResourceList) string {
	if gpus := accelerator.Count(node); gpus > 0 {
		return fmt.Sprint(gpus)
	}
	for _, name := range slices.Sorted(maps.Keys(node)) {
		if capacity.IsDeviceResource(string(name)) {
			return amount(node, name)
		}
	}
	return blank
}
