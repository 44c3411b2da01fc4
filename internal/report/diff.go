package report

import (
	"fmt"
	"strings"

	"github.com/fixlife/fixlife/internal/linediff"
)

const contextLines = 3

// Diff returns the change to one file as git prints it, or "" if there is none.
// name is relative, with forward slashes.
func Diff(name string, before, after []byte) string {
	if string(before) == string(after) {
		return ""
	}
	var out strings.Builder
	a, b := quotePath("a/"+name), quotePath("b/"+name)
	// As in git, a tab shows where a name with spaces ends.
	end := ""
	if strings.Contains(name, " ") {
		end = "\t"
	}
	fmt.Fprintf(&out, "diff --git %s %s\n--- %[1]s%[3]s\n+++ %[2]s%[3]s\n", a, b, end)

	lines := linediff.Lines(before, after)
	oldLine, newLine, done := 0, 0, 0
	for {
		start, stop := nextHunk(lines, done)
		if start == stop {
			return out.String()
		}
		oldLine, newLine = oldLine+start-done, newLine+start-done
		oldCount, newCount := sideLength(lines[start:stop], '+'), sideLength(lines[start:stop], '-')
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", hunkRange(oldLine, oldCount), hunkRange(newLine, newCount))
		for _, line := range lines[start:stop] {
			out.WriteByte(line.Mark)
			out.WriteString(line.Text)
			if !strings.HasSuffix(line.Text, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
		oldLine, newLine, done = oldLine+oldCount, newLine+newCount, stop
	}
}

// nextHunk returns the bounds of the first hunk at or after from. They are equal if there is none.
func nextHunk(lines []linediff.Line, from int) (start, stop int) {
	first, last := -1, -1
	for i := from; i < len(lines) && (first < 0 || i-last <= 2*contextLines+1); i++ {
		if lines[i].Mark != ' ' {
			if last = i; first < 0 {
				first = i
			}
		}
	}
	if first < 0 {
		return from, from
	}
	return max(first-contextLines, from), min(last+contextLines+1, len(lines))
}

func sideLength(lines []linediff.Line, otherSide byte) int {
	count := 0
	for _, line := range lines {
		if line.Mark != otherSide {
			count++
		}
	}
	return count
}

func hunkRange(linesBefore, count int) string {
	switch count {
	case 0:
		return fmt.Sprintf("%d,0", linesBefore)
	case 1:
		return fmt.Sprint(linesBefore + 1)
	}
	return fmt.Sprintf("%d,%d", linesBefore+1, count)
}

// quotePath writes a name with control characters, quotes or backslashes in the C style that git reads.
func quotePath(name string) string {
	var quoted strings.Builder
	for _, b := range []byte(name) {
		switch {
		case b == '"' || b == '\\':
			quoted.Write([]byte{'\\', b})
		case b < ' ' || b == 0x7f:
			fmt.Fprintf(&quoted, `\%03o`, b)
		default:
			quoted.WriteByte(b)
		}
	}
	if quoted.Len() == len(name) {
		return name
	}
	return `"` + quoted.String() + `"`
}
