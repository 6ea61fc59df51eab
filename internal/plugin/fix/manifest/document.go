package manifest

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
	kubeyaml "sigs.k8s.io/yaml"
)

// document is one value of a file, with the text that it was read from.
type document struct {
	separator, text string
	start           Position
	isJSON, isCRLF  bool
	// source is nil if the document is empty or was skipped.
	source *yaml.Node
	// object is nil if source is, or is a null.
	object *Object
	// isForeign is set on one that kubectl would refuse, and that is left out of a stream for it.
	isForeign bool
	// head and foot are the comments that belong to no field.
	head, foot string
}

func newDocument(text string, start Position) *document {
	return &document{text: text, start: start, isCRLF: strings.Contains(text, "\r\n")}
}

func (d *document) changed() bool { return d.object.changed() }

func (d *document) positionOf(line int) Position {
	return Position{File: d.start.File, Line: d.start.Line + max(line, 1) - 1}
}

func (d *document) print() (text string, err error) {
	switch {
	case !d.changed():
		text = d.text
	case d.isJSON:
		text, err = d.printJSON()
	default:
		text, err = d.printYAML()
	}
	if err != nil {
		return "", d.start.Errorf("printing the edited document: %w", err)
	}
	if d.isJSON {
		text = escapeControls(text)
	}
	return text, nil
}

// withLineEndings gives new text the line endings of the document.
func (d *document) withLineEndings(text string) string {
	if d.isCRLF {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

func (p *Parser) parseYAML(text string, start Position) ([]*document, error) {
	d := newDocument(text, start)
	// The parser would keep a carriage return as part of each comment.
	decoder := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\r\n", "\n")))
	var first, second yaml.Node
	firstErr := decoder.Decode(&first)
	for _, root := range first.Content {
		if err := p.checkLimits(d, root); err != nil {
			return nil, err
		}
	}
	// Whether the document is valid is decided by the parser that kubectl uses.
	switch _, err := kubeyaml.YAMLToJSON([]byte(text)); {
	case err != nil:
		return nil, d.syntaxError(err)
	case errors.Is(firstErr, io.EOF):
		return []*document{d}, nil
	case firstErr != nil:
		return nil, d.syntaxError(firstErr)
	}
	if err := decoder.Decode(&second); err == nil {
		remedy := "start it with a line of only ---"
		if strings.Contains(text, "\r---") {
			remedy = "the lines end in CR alone, so save the file with LF or CRLF"
		}
		return nil, d.positionOf(second.Line).Errorf("kubectl would not read this document; %s", remedy)
	} else if !errors.Is(err, io.EOF) {
		return nil, d.syntaxError(err)
	}
	d.source, d.head, d.foot = first.Content[0], first.HeadComment, first.FootComment
	return []*document{d}, nil
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxError counts the parser's line from the top of the file.
func (d *document) syntaxError(err error) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // Without one, the document's first line will do.
	return d.positionOf(line).Errorf("not valid YAML: %s%s", parts[2], likelyCause(d.text, line))
}

// likelyCause names what the parser does not. The parser may stop a line short of it, or a line past.
func likelyCause(text string, line int) string {
	lines := strings.Split(text, "\n")
	for _, near := range lines[min(max(line-2, 0), len(lines)):min(line+1, len(lines))] {
		switch {
		case strings.HasPrefix(strings.TrimLeft(near, " "), "\t"):
			return "; indent with spaces, not tabs"
		case strings.HasPrefix(near, "```"):
			return "; remove the Markdown fence"
		case strings.Contains(near, "\u00a0"):
			return "; replace the no-break space (U+00A0) near here with a space"
		}
	}
	return ""
}

// asJSON returns what kubectl would send for a node.
func asJSON(node *yaml.Node) ([]byte, error) {
	text, err := yaml.Marshal(expand(node))
	if err != nil {
		return nil, err
	}
	return kubeyaml.YAMLToJSON(text)
}
