package manifest

import (
	"cmp"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Set puts a string at a path. It keeps the quotes and the comments of the value that it replaces.
func (o *Object) Set(path Path, value string) {
	parent, key := path.split()
	node := stringNode(value)
	if old := child(o.find(parent), key).value; old != nil {
		node.Style = cmp.Or(old.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle), node.Style)
		node.LineComment = old.LineComment
	}
	o.put(path, node)
}

// Move gives a value another path, where there is none yet. Within one map it keeps its place.
func (o *Object) Move(from, to Path) {
	parent, oldKey := from.split()
	newParent, newKey := to.split()
	mapping := o.find(parent)
	old := child(mapping, oldKey)
	if !slices.Equal(parent, newParent) {
		o.put(to, old.value)
		o.Remove(from)
		return
	}
	renamed := *old.key
	renamed.Value = newKey
	entries := removable(mapping, oldKey)
	entries[slices.Index(entries, old)].key = &renamed
	o.putEntries(parent, slices.DeleteFunc(entries, func(e entry) bool { return e.key.Value == oldKey }))
}

// Remove takes a value out of its map or list, and that too if it is left empty.
func (o *Object) Remove(path Path) {
	parent, step := path.split()
	node := o.find(parent)
	i, err := strconv.Atoi(step)
	switch {
	case err != nil || !isKind(node, yaml.SequenceNode):
		o.putEntries(parent, slices.DeleteFunc(removable(node, step), func(e entry) bool { return e.key.Value == step }))
	case len(node.Content) == 1:
		o.Remove(parent)
	default:
		o.put(parent, withContent(findUnresolved(o.root, parent), slices.Delete(slices.Clone(node.Content), i, i+1)))
	}
}

func (o *Object) putEntries(path Path, entries []entry) {
	if len(entries) == 0 && len(path) > 0 {
		o.Remove(path)
		return
	}
	o.put(path, withEntries(findUnresolved(o.root, path), entries))
}
