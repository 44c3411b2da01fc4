package report

import (
	"fmt"
	"regexp"
	"strings"
)

// A document is Markdown. Users' text in it must have passed through prose or codeSpan.
type document struct{ strings.Builder }

func (d *document) block(format string, args ...any) { fmt.Fprintf(d, format+"\n\n", args...) }
func (d *document) item(format string, args ...any)  { fmt.Fprintf(d, "- "+format+"\n", args...) }
func (d *document) endList()                         { d.WriteByte('\n') }

// code adds a fenced block that none of its lines can close.
func (d *document) code(language string, lines []string) {
	for i, line := range lines {
		lines[i] = oneLine(strings.TrimRight(line, "\r\n"))
	}
	text := strings.Join(lines, "\n")
	fence := strings.Repeat("`", max(3, longestBackticks(text)+1))
	d.block("%s%s\n%s\n%[1]s", fence, language, text)
}

var (
	backticks = regexp.MustCompile("`+")
	// plainWord means nothing in any Markdown, and a forge makes no link, mention or emoji of it.
	plainWord = regexp.MustCompile(`^["']?(\pL[\pL\pN'-]*|\d[\d,]*)?["']?$`)
)

func longestBackticks(text string) (longest int) {
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, len(run))
	}
	return longest
}

func codeSpan(text string) string {
	text = oneLine(text)
	longest := longestBackticks(text)
	if longest > 0 {
		text = " " + text + " "
	}
	return strings.Repeat("`", longest+1) + text + strings.Repeat("`", longest+1)
}

// prose sets every word that is more than letters as code. Escaping would leave a forge's mentions and links alive.
func prose(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		core := strings.TrimRight(word, ",;:.")
		head, tail := "", word[len(core):]
		if open := strings.Count(core, "(") - strings.Count(core, ")"); strings.HasPrefix(core, "(") && open >= 0 {
			if head, core = "(", core[1:]; open == 0 && strings.HasSuffix(core, ")") {
				core, tail = core[:len(core)-1], ")"+tail
			}
		} else if strings.HasSuffix(core, ")") && open < 0 {
			core, tail = core[:len(core)-1], ")"+tail
		}
		// A list's own marker is no word.
		if !plainWord.MatchString(core) || i == 0 && strings.Trim(core, "0123456789") == "" && core != "" && tail != "" {
			words[i] = head + codeSpan(core) + tail
		}
	}
	return strings.Join(words, " ")
}
