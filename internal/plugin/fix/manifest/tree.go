package manifest

import (
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Path leads to a value, by keys and by the indexes of lists.
type Path []string

// Child returns the path to a value below this one.
func (p Path) Child(steps ...string) Path { return slices.Concat(p, steps) }

func (p Path) split() (parent Path, key string) { return p[:len(p)-1], p[len(p)-1] }

type entry struct{ key, value *yaml.Node }

func (e entry) isMerge() bool { return e.key.Tag == yaml.MergeTag }

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isKind(node *yaml.Node, kind yaml.Kind) bool { return node != nil && resolve(node).Kind == kind }

func isNull(node *yaml.Node) bool { return node == nil || resolve(node).Tag == yaml.NodeTagNull }

// written returns a mapping's entries as they stand in the file.
func written(node *yaml.Node) []entry {
	if !isKind(node, yaml.MappingNode) {
		return nil
	}
	entries := make([]entry, 0, len(resolve(node).Content)/2+1)
	for pair := range slices.Chunk(resolve(node).Content, 2) {
		entries = append(entries, entry{pair[0], pair[1]})
	}
	return entries
}

// merged returns a mapping's entries with each << replaced by what it brings. A key may come more than
// once. For kubectl the last one counts.
func merged(node *yaml.Node) []entry {
	var entries []entry
	for _, e := range written(node) {
		switch {
		case !e.isMerge():
			entries = append(entries, e)
		case isKind(e.value, yaml.SequenceNode):
			for _, source := range slices.Backward(resolve(e.value).Content) {
				entries = append(entries, merged(source)...)
			}
		default:
			entries = append(entries, merged(e.value)...)
		}
	}
	return entries
}

// effective returns the entries that count.
func effective(node *yaml.Node) []entry {
	entries := merged(node)
	last := make(map[string]entry, len(entries))
	for _, e := range entries {
		last[e.key.Value] = e
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		counts := last[e.key.Value] == e
		if counts {
			delete(last, e.key.Value)
		}
		return !counts
	})
}

// child returns the zero entry if there is none. An item of a list is its own key.
func child(node *yaml.Node, step string) entry {
	if i, err := strconv.Atoi(step); err == nil && isKind(node, yaml.SequenceNode) && i >= 0 && i < len(resolve(node).Content) {
		return entry{resolve(node).Content[i], resolve(node).Content[i]}
	}
	if !isKind(node, yaml.MappingNode) {
		return entry{}
	}
	// This is the last of merged(node) with that key. Every edit comes here, so it builds no list.
	content := resolve(node).Content
	for i := len(content) - 2; i >= 0; i -= 2 {
		switch e := (entry{content[i], content[i+1]}); {
		case e.isMerge():
			if found := inherited(e, step); found.key != nil {
				return found
			}
		case e.key.Value == step:
			return e
		}
	}
	return entry{}
}

// inherited returns the entry that a << brings for a key, or the zero entry.
func inherited(merge entry, key string) entry {
	if !isKind(merge.value, yaml.SequenceNode) {
		return child(merge.value, key)
	}
	for _, source := range resolve(merge.value).Content {
		if found := child(source, key); found.key != nil {
			return found
		}
	}
	return entry{}
}

func find(node *yaml.Node, path Path) *yaml.Node { return resolve(findUnresolved(node, path)) }

// findUnresolved returns the node at a path, or nil. If that node is an alias, it is not followed.
func findUnresolved(node *yaml.Node, path Path) *yaml.Node {
	for _, step := range path {
		node = child(node, step).value
	}
	return node
}

// walk visits each scalar below a node that has no aliases or merges.
func walk(node *yaml.Node, path Path, visit func(Path, *yaml.Node) bool) bool {
	if node.Kind == yaml.ScalarNode {
		return visit(path, node)
	}
	for i, item := range node.Content {
		step := strconv.Itoa(i)
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			step = node.Content[i-1].Value
		}
		if !walk(item, path.Child(step), visit) {
			return false
		}
	}
	return true
}

// withContent returns a copy of a collection that holds other children.
func withContent(node *yaml.Node, content []*yaml.Node) *yaml.Node {
	changed := *resolve(node)
	changed.Content = content
	if node.Kind == yaml.AliasNode {
		changed.Anchor = ""
	}
	return &changed
}

func withEntries(node *yaml.Node, entries []entry) *yaml.Node {
	content := make([]*yaml.Node, 0, 2*len(entries))
	for _, e := range entries {
		content = append(content, e.key, e.value)
	}
	if !isKind(node, yaml.MappingNode) || len(resolve(node).Content) == 0 {
		return &yaml.Node{Kind: yaml.MappingNode, Content: content}
	}
	return withContent(node, content)
}

// withValue returns a tree that has the value at the path. Mappings that are missing on the way are made.
func withValue(node *yaml.Node, path Path, value *yaml.Node) *yaml.Node {
	if len(path) == 0 {
		return value
	}
	old := child(node, path[0])
	value = withValue(old.value, path[1:], value)
	if i, err := strconv.Atoi(path[0]); err == nil && isKind(node, yaml.SequenceNode) {
		items := slices.Clone(resolve(node).Content)
		items[i] = value
		return withContent(node, items)
	}
	entries := written(node)
	if i := slices.Index(entries, old); i >= 0 {
		entries[i].value = value
	} else {
		entries = append(entries, entry{stringNode(path[0]), value})
	}
	return withEntries(node, entries)
}

// removable returns entries from which a key can be taken for good: no << would bring it back.
func removable(node *yaml.Node, key string) []entry {
	entries := written(node)
	if slices.ContainsFunc(entries, func(e entry) bool { return e.isMerge() && inherited(e, key).key != nil }) {
		return effective(node)
	}
	return entries
}

// stringNode returns a scalar that kubectl reads as a string. Its YAML is 1.1, in which no and 1_0 are not.
func stringNode(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: yaml.NodeTagString, Value: value}
	// The encoder quotes JSON by itself, and more readably.
	if yaml.IsValueNonString(value) && !strings.HasPrefix(value, "{") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// expand returns a tree with no aliases, merges or comments.
func expand(node *yaml.Node) *yaml.Node {
	node = resolve(node)
	plain := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Style: node.Style &^ yaml.FlowStyle}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		plain.Style = yaml.DoubleQuotedStyle // The one style that holds any text exactly.
	}
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			plain.Content = append(plain.Content, expand(item))
		}
	}
	for _, e := range effective(node) {
		plain.Content = append(plain.Content, expand(e.key), expand(e.value))
	}
	return plain
}

// anchors holds the node that each anchor names, at some point of a document.
type anchors map[string]*yaml.Node

// spellOutStale returns a tree in which each alias whose anchor was edited or removed is replaced by the
// value that it stood for.
func (a anchors) spellOutStale(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		if a[node.Value] == node.Alias {
			return node
		}
		value := expand(node)
		value.LineComment = node.LineComment
		return value
	}
	content := make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		content[i] = a.spellOutStale(child)
	}
	if node.Anchor != "" {
		a[node.Anchor] = node
	}
	if slices.Equal(content, node.Content) {
		return node
	}
	return withContent(node, content)
}
