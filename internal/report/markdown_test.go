package report

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/fixlife/fixlife/internal/engine"
	"github.com/fixlife/fixlife/internal/linediff"
)

// describing returns a report in which every text of the user's is the one given.
func describing(text string) *Report {
	place := engine.Place{Path: "/repo/" + text + ".go", Line: 1}
	before, after := []byte("package p\n"), []byte("package p\n/*\n"+text+"\n*/\n")
	fixed := engine.Finding{
		Place: place, Rule: "rule", Function: text, Message: text, Plan: text, Status: engine.Fixable,
		Trace:       []engine.Step{{Place: place, Text: text}},
		Suggestions: []engine.Suggestion{{Path: place.Path, Replacements: linediff.Replacements(before, after)}},
	}
	manual := engine.Finding{Place: place, Rule: "rule", Function: text, Message: "so " + text, Reason: text, Status: engine.Manual}
	return &Report{Dir: "/repo", Root: "/repo", Result: &engine.Result{
		Findings: []engine.Finding{fixed, manual}, Edits: []engine.Edit{{Path: place.Path, Before: before, After: after}},
		Problems: []engine.Problem{{Message: text}},
	}}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	code, tag := regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`), regexp.MustCompile(`<[^>]*>|@|#|&[a-z]+;|:\w+:`)
	// structure lists what means something to a browser or a forge, outside code.
	structure := func(text string) []string {
		source, err := describing(text).markdown()
		var page bytes.Buffer
		if err != nil || renderer.Convert(source, &page) != nil {
			t.Fatalf("cannot render %q", text)
		}
		return tag.FindAllString(code.ReplaceAllString(page.String(), ""), -1)
	}
	want := structure("plain")
	for _, text := range []string{
		"**bold** _it_ ~~gone~~ *T", "[link](target) ![image](target)", "<b>tag</b> <!-- open", "`tick ``two`` `", "a\n```\n# heading",
		"@someone #12 :smile: www.example.com &amp;", "(a `b) (`c`)", "a\\", "1. item", "- item", "a | b\n-|-", "f(x)), ((y", "() ( )",
	} {
		if got := structure(text); !slices.Equal(got, want) {
			t.Errorf("%q gives\n%v, want\n%v", text, got, want)
		}
	}
}

func TestLongDescriptionLosesItsDiffs(t *testing.T) {
	r := describing("plain")
	r.Findings[0].Suggestions[0].Replacements[0].Text = strings.Repeat("// line\n", maxDescription/8)
	if text, _ := r.markdown(); bytes.Contains(text, []byte("```")) || !bytes.Contains(text, []byte("The change")) {
		t.Errorf("got %.300s", text)
	}
}
