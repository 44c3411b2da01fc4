package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/fixlife/fixlife/internal/engine"
)

// dotWrap is the width, in bytes, past which a label's text goes on in a new line.
const dotWrap = 60

// dotEscapes also covers the ampersand, since Graphviz reads HTML entities in any label.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// dot prints a Graphviz graph in which each finding leads along its trace. Traces that meet share their nodes.
func (r *Report) dot() ([]byte, error) {
	var out bytes.Buffer
	out.WriteString("digraph fixlife {\n\tnode [shape=box, fontname=\"monospace\"];\n")
	nodes, edges := map[string]int{}, map[[2]int]bool{}
	node := func(step engine.Step, attributes string) int {
		label := dotLabel(strings.TrimSpace(r.position(step.Place)+" "+step.Function), step.Text)
		if nodes[label] == 0 {
			id := len(nodes) + 1
			nodes[label] = id
			fmt.Fprintf(&out, "\tn%d [label=\"%s\"%s];\n", id, label, attributes)
		}
		return nodes[label]
	}
	for _, f := range r.Findings {
		from := node(engine.Step{Place: f.Place, Function: f.Function, Text: f.Rule + ": " + f.Message}, ", color=red")
		for _, step := range f.Trace {
			to := node(step, "")
			if edge := [2]int{from, to}; !edges[edge] {
				edges[edge] = true
				fmt.Fprintf(&out, "\tn%d -> n%d;\n", from, to)
			}
			from = to
		}
	}
	out.WriteString("}\n")
	return out.Bytes(), nil
}

// dotLabel ends each line with \l, which aligns it to the left.
func dotLabel(heading, text string) string {
	var label strings.Builder
	label.WriteString(dotEscapes.Replace(oneLine(heading)))
	width := dotWrap
	for word := range strings.FieldsSeq(text) {
		if width+len(word) >= dotWrap {
			label.WriteString(`\l`)
			width = 0
		} else {
			label.WriteByte(' ')
		}
		label.WriteString(dotEscapes.Replace(oneLine(word)))
		width += len(word) + 1
	}
	return label.String() + `\l`
}
