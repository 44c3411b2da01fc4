package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Stream is a destination, with what it can show.
type Stream struct {
	io.Writer

	Terminal, Colour bool
}

// A style is the parameter of an ANSI escape sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// A page collects a stream's text, so that there is one write, and one error to mind.
type page struct {
	Stream

	text bytes.Buffer
}

// line adds a line. Users' text among the parts must have passed through oneLine, Printable or paint.
func (p *page) line(parts ...string) {
	for _, part := range parts {
		p.text.WriteString(part)
	}
	p.text.WriteByte('\n')
}

func (p *page) paint(s style, text string) string {
	if !p.Colour {
		return oneLine(text)
	}
	return "\x1b[" + string(s) + "m" + oneLine(text) + "\x1b[0m"
}

// diff adds a unified diff: byte for byte, unless it is going to a terminal.
func (p *page) diff(diff string) {
	if !p.Terminal {
		p.text.WriteString(diff)
		return
	}
	inHeader := false
	for line := range strings.Lines(diff) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		switch {
		case strings.HasPrefix(line, "@@"):
			inHeader = false
			p.line(p.paint(cyan, line))
		case inHeader || strings.HasPrefix(line, "diff "):
			inHeader = true
			p.line(p.paint(bold, line))
		case strings.HasPrefix(line, "+"):
			p.line(p.paint(green, line))
		case strings.HasPrefix(line, "-"):
			p.line(p.paint(red, line))
		default:
			p.line(oneLine(line))
		}
	}
}

func (p *page) flush() error {
	if p.text.Len() == 0 {
		return nil
	}
	_, err := p.text.WriteTo(p.Writer)
	return err
}

// Printable spells out the characters that would steer a terminal. It keeps
// tabs and line breaks, and indents later lines, so that none can pass for a message of its own.
func Printable(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = oneLine(line)
	}
	return strings.Join(lines, "\n    ")
}

// oneLine is Printable for text in which a line break has no place, such as a file name.
func oneLine(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case size == 1 && (r == utf8.RuneError || steersTerminal(r)):
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case steersTerminal(r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return disarmed(safe.String())
}

// logCommands are obeyed anywhere in a line of a GitHub Actions or Azure Pipelines log.
var logCommands = strings.NewReplacer("##[", `#\x23[`, "##vso[", `#\x23vso[`)

// disarmed spells out what a CI runner would take for a command, as it does a line that starts with "::".
func disarmed(text string) string {
	if rest := strings.TrimLeftFunc(text, unicode.IsSpace); strings.HasPrefix(rest, "::") {
		text = text[:len(text)-len(rest)] + `\x3a` + rest[1:]
	}
	return logCommands.Replace(text)
}

func steersTerminal(r rune) bool {
	return r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
