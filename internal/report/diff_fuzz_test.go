package report_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fixlife/fixlife/internal/report"
)

// FuzzDiff checks that a strict reader of the diff gets from one text to the other.
func FuzzDiff(f *testing.F) {
	lines := strings.Repeat("same\n", 7)
	for _, seed := range [][2]string{
		{"", ""}, {"", "a\n"}, {"a\n", ""}, {"a", "a\n"}, {"a\n", "a"}, {"a\nb", "c\nb"},
		{"a\r\nb\r\n", "a\r\nc\nb\r\n"}, {"\xff\n\x00\n", "\xfe\n\x00\n"}, {"--- a\n@@ -1 +1 @@\n", "\\ No newline at end of file\n"},
		{"a\n" + lines + "b\n", "A\n" + lines + "B\n"}, {"a\n" + lines[5:] + "b\n", "A\n" + lines[5:] + "B\n"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		diff := report.Diff("a.go", []byte(before), []byte(after))
		if (diff == "") != (before == after) {
			t.Fatalf("the diff is %q", diff)
		}
		if got := patch(t, before, diff); got != after {
			t.Fatalf("the diff gives %q, want %q:\n%s", got, after, diff)
		}
	})
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@\n$`)

// patch applies a diff, and fails on any wrong line number, count or context.
func patch(t *testing.T, before, diff string) string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(diff, "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n")) {
		if line[0] == '\\' {
			lines[len(lines)-1] = strings.TrimSuffix(lines[len(lines)-1], "\n")
		} else {
			lines = append(lines, line)
		}
	}
	old, read := slices.Collect(strings.Lines(before)), 0
	var patched []string
	for len(lines) > 0 {
		header := hunkHeader.FindStringSubmatch(lines[0])
		if lines = lines[1:]; header == nil {
			t.Fatalf("a hunk has no header:\n%s", diff)
		}
		oldStart, oldEnd := bounds(header[1], header[2])
		newStart, newEnd := bounds(header[3], header[4])
		if patched, read = append(patched, old[read:oldStart]...), oldStart; len(patched) != newStart {
			t.Fatalf("%s is misplaced:\n%s", header[0], diff)
		}
		for ; len(lines) > 0 && lines[0][0] != '@'; lines = lines[1:] {
			mark, text := lines[0][0], lines[0][1:]
			if mark != '+' {
				if read++; old[read-1] != text {
					t.Fatalf("line %d is not %q:\n%s", read, text, diff)
				}
			}
			if mark != '-' {
				patched = append(patched, text)
			}
		}
		if read != oldEnd || len(patched) != newEnd {
			t.Fatalf("%s has wrong counts:\n%s", header[0], diff)
		}
	}
	return strings.Join(append(patched, old[read:]...), "")
}

// bounds turns one side of a hunk's header into indexes.
func bounds(line, count string) (start, end int) {
	start, _ = strconv.Atoi(line)
	length, err := strconv.Atoi(count)
	if err != nil {
		length = 1
	}
	if length > 0 {
		start--
	}
	return start, start + length
}
