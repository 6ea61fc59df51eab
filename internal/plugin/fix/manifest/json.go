package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const jsonSpace = " \t\r\n"

// parseJSON reads values that follow one another, as jq prints them.
func (p *Parser) parseJSON(text string, start Position) ([]*document, error) {
	var documents []*document
	for strings.TrimLeft(text, jsonSpace) != "" {
		decoder := json.NewDecoder(strings.NewReader(text))
		if err := decoder.Decode(&json.RawMessage{}); err != nil {
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				text = text[:syntax.Offset]
			}
			return nil, start.after(strings.TrimRight(text, jsonSpace)).Errorf("not valid JSON: %w", err)
		}
		rest := strings.TrimLeft(text[decoder.InputOffset():], jsonSpace)
		d := newDocument(text[:len(text)-len(rest)], start)
		reader := jsonReader{decoder: json.NewDecoder(strings.NewReader(d.text)), text: d.text, line: 1}
		reader.decoder.UseNumber()
		root, err := reader.read()
		if err != nil {
			return nil, start.Errorf("not valid JSON: %w", err)
		}
		// Refuse a stream of bare values here. They have no punctuation between them, so CountEntries does not limit
		// them.
		if root.Kind == yaml.ScalarNode && rest != "" {
			return nil, d.positionOf(root.Line).Errorf("%w", errNotAnObject)
		}
		if err := p.checkLimits(d, root); err != nil {
			return nil, err
		}
		d.isJSON, d.source = true, root
		documents, text, start = append(documents, d), rest, start.after(d.text)
	}
	if len(documents) == 0 {
		return []*document{newDocument(text, start)}, nil
	}
	return documents, nil
}

// jsonReader builds the tree that YAML's parser would, which itself refuses some of JSON's escapes.
type jsonReader struct {
	decoder *json.Decoder
	text    string
	offset  int64
	line    int
}

func (r *jsonReader) read() (*yaml.Node, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	r.line += strings.Count(r.text[r.offset:r.decoder.InputOffset()], "\n")
	r.offset = r.decoder.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		return node, r.readContent(node)
	case string:
		node.Tag, node.Style, node.Value = yaml.NodeTagString, yaml.DoubleQuotedStyle, token
	case nil:
		node.Tag, node.Value = yaml.NodeTagNull, "null"
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, nil
}

func (r *jsonReader) readContent(node *yaml.Node) error {
	for r.decoder.More() {
		child, err := r.read()
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := r.decoder.Token()
	return err
}

var firstIndent = regexp.MustCompile(`^\s*\{\r?\n([ \t]*)`)

func (d *document) printJSON() (string, error) {
	var flat, out bytes.Buffer
	if err := writeJSON(&flat, d.object.edited()); err != nil {
		return "", err
	}
	err := json.Compact(&out, flat.Bytes())
	if indent := firstIndent.FindStringSubmatch(d.text); indent != nil && err == nil {
		compact := bytes.Clone(out.Bytes())
		out.Reset()
		err = json.Indent(&out, compact, "", indent[1])
	}
	before, after, _ := strings.Cut(d.text, strings.Trim(d.text, jsonSpace))
	return before + d.withLineEndings(out.String()) + after, err
}

// rawControl matches the control and direction characters that a JSON string may hold as they are.
var rawControl = regexp.MustCompile(`[\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// escapeControls leaves JSON's meaning as it is.
func escapeControls(text string) string {
	return rawControl.ReplaceAllStringFunc(text, func(control string) string { return fmt.Sprintf(`\u%04x`, []rune(control)[0]) })
}

func writeJSON(out *bytes.Buffer, node *yaml.Node) error {
	// A mapping's children alternate between key and value.
	brackets, separators := "[]", ",,"
	switch {
	case node.Kind == yaml.MappingNode:
		brackets, separators = "{}", ",:"
	case node.Tag == yaml.NodeTagString:
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(node.Value)
	case node.Kind == yaml.ScalarNode:
		_, err := io.WriteString(out, node.Value)
		return err
	}
	out.WriteByte(brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out.WriteByte(separators[i%2])
		}
		if err := writeJSON(out, child); err != nil {
			return err
		}
	}
	return out.WriteByte(brackets[1])
}
