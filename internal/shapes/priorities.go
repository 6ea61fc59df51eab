package shapes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const (
	// PrioritiesName is the ConfigMap that the autoscaler's priority expander reads.
	PrioritiesName = "cluster-autoscaler-priority-expander"

	tableKey = "priorities"
	// writersKey holds the patterns that each writer has added. It changes and removes no others.
	writersKey = "fromzero.cluster.x-k8s.io/priorities"
	anyGroup   = ".*"

	highest, lowest = 1000, 1
)

// A Rank is one group's place in the priority expander.
type Rank struct {
	// ID is Kind/namespace/name.
	ID string
	// GPUs are those of one Node.
	GPUs, Replicas int64
	// Bystander is true of a group that the writer did not make. It is ranked so that a pod with no GPU does not prefer a
	// GPU host to it, but only while people rank no group themselves.
	Bystander bool
	// AllOrNothing is true of a group that refuses a job which its Spare hosts cannot hold.
	AllOrNothing bool
	Spare        int64
}

// room counts GPUs, or the hosts of a group that has none.
func (r Rank) room() int64 { return r.Spare * max(r.GPUs, 1) }

// roomier counts the all-or-nothing groups of its kind, with GPUs or without, that could hold a larger job.
func (r Rank) roomier(ranks []Rank) (count int64) {
	for _, other := range ranks {
		if other.AllOrNothing && (other.GPUs > 0) == (r.GPUs > 0) && other.room() > r.room() {
			count++
		}
	}
	return count
}

// Priorities returns the priority of each ID. Groups with no GPUs come first. Next is the largest host that has no more GPUs
// than the cluster holds already, then ever smaller ones, and then ever larger ones.
//
// An idle cluster thus wakes the smallest host that a pod fits, and a busy one takes hosts that it is likely to fill. If it
// always took the smallest, pods that last would keep many small hosts on, and starve the pods that need just those.
//
// All-or-nothing groups go by their room instead. Each refusal takes the autoscaler a loop, so with many small groups ahead
// their back-offs would end before it reached the one that can hold the job.
func Priorities(ranks []Rank) map[string]int64 {
	var held, preferred int64
	for _, rank := range ranks {
		held += rank.GPUs * rank.Replicas
	}
	for _, rank := range ranks {
		if rank.GPUs <= held {
			preferred = max(preferred, rank.GPUs)
		}
	}
	priorities := map[string]int64{}
	for _, rank := range ranks {
		place := rank.GPUs
		switch {
		case rank.AllOrNothing:
			place = min(rank.GPUs, 1) + rank.roomier(ranks)
		case 0 < rank.GPUs && rank.GPUs <= preferred:
			place = 1 + preferred - rank.GPUs
		}
		priorities[rank.ID] = max(highest-place, lowest+1)
	}
	return priorities
}

// Prioritise replaces one writer's entries in the expander's ConfigMap with their Priorities. A group that someone else's
// pattern names keeps that priority.
func Prioritise(configMap *corev1.ConfigMap, writer string, ranks []Rank) error {
	document, stored, err := readTable(configMap.Data[tableKey])
	if err != nil {
		return fmt.Errorf("its %s are not lists of patterns under numbers: %w", tableKey, err)
	}
	for _, pattern := range slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(stored))...))) {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("the autoscaler ignores all its %s until the pattern %.200q is corrected: %w", tableKey, pattern, err)
		}
	}
	var record map[string][]string
	_ = json.Unmarshal([]byte(configMap.Annotations[writersKey]), &record) // Without one, every entry is somebody else's.
	writers := map[string][]string{}
	maps.Copy(writers, record)

	wanted := stored.without(writers[writer])
	delete(writers, writer)
	others := wanted.without([]string{anyGroup})
	byPeople := others.without(slices.Concat(slices.Collect(maps.Values(writers))...))
	priorities := Priorities(ranks)
	for _, rank := range slices.SortedFunc(slices.Values(ranks), func(a, b Rank) int { return cmp.Compare(a.ID, b.ID) }) {
		if others.names(rank.ID) || rank.Bystander && len(byPeople) > 0 {
			continue
		}
		pattern, priority := "^"+regexp.QuoteMeta(rank.ID)+"$", priorities[rank.ID]
		wanted[priority], writers[writer] = append(wanted[priority], pattern), append(writers[writer], pattern)
	}
	if len(stored) == 0 && len(wanted) > 0 {
		// The expander never picks a group that no pattern matches.
		wanted[lowest] = []string{anyGroup}
	}
	if maps.EqualFunc(stored, wanted, samePatterns) {
		return nil
	}
	text, err := wanted.writeTo(document)
	if err != nil {
		return err
	}
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	configMap.Data[tableKey] = text
	encoded, _ := json.Marshal(writers) // Strings always encode.
	metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, writersKey, string(encoded))
	return nil
}

// samePatterns ignores their order, or two writers would take turns at going last.
func samePatterns(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// A table has the patterns of each priority.
type table map[int64][]string

func readTable(text string) (*yaml.RNode, table, error) {
	var read table
	if err := yaml.Unmarshal([]byte(text), &read); err != nil {
		return nil, nil, err
	}
	if len(read) == 0 {
		return yaml.NewMapRNode(nil), table{}, nil
	}
	document, err := yaml.Parse(text)
	return document, read.without(nil), err
}

func (t table) without(patterns []string) table {
	rest := table{}
	for priority, own := range t {
		own = slices.DeleteFunc(slices.Clone(own), func(pattern string) bool { return slices.Contains(patterns, pattern) })
		if len(own) > 0 {
			rest[priority] = own
		}
	}
	return rest
}

func (t table) names(id string) bool {
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(t))...), func(pattern string) bool {
		matches, _ := regexp.MatchString(pattern, id) // Each is known to compile.
		return matches
	})
}

// writeTo edits the document, which keeps people's comments.
func (t table) writeTo(document *yaml.RNode) (string, error) {
	missing, rows := maps.Clone(t), document.YNode().Content
	var edited []*yaml.Node
	for row := range slices.Chunk(rows, 2) {
		var priority int64
		if err := row[0].Decode(&priority); err != nil || row[1].Kind == yaml.AliasNode || row[1].Anchor != "" {
			return "", errors.Join(err, errors.New("its table has anchors or aliases, which cannot be edited safely"))
		}
		if patterns := t[priority]; len(patterns) > 0 {
			edited = append(edited, row[0], listOf(patterns, row[1]))
		}
		delete(missing, priority)
	}
	for _, priority := range slices.Backward(slices.Sorted(maps.Keys(missing))) {
		key := &yaml.Node{Kind: yaml.ScalarNode, Tag: yaml.NodeTagInt, Value: strconv.FormatInt(priority, 10)}
		edited = append(edited, key, listOf(missing[priority], &yaml.Node{}))
	}
	document.YNode().Content, document.YNode().Style = edited, 0
	return document.String()
}

func listOf(patterns []string, stored *yaml.Node) *yaml.Node {
	list := *stored
	list.Kind, list.Tag, list.Value, list.Content = yaml.SequenceNode, yaml.NodeTagSeq, "", nil
	for _, pattern := range patterns {
		item := yaml.NewStringRNode(pattern).YNode()
		if i := slices.IndexFunc(stored.Content, func(old *yaml.Node) bool { return old.Value == pattern }); i >= 0 {
			item = stored.Content[i]
		}
		list.Content = append(list.Content, item)
	}
	return &list
}
