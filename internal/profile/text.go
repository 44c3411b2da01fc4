package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/DataDog/gostackparse"
)

// The patterns are open at the start, where a log puts its time stamps.
var (
	dumpHeader   = regexp.MustCompile(`\bgoroutine (\d+) (?:gp=\S+ m=\S+ (?:mp=\S+ )?)?\[([^],]+)`)
	goleakHeader = regexp.MustCompile(`\bGoroutine (\d+) in state ([^,]+),`)
	dumpFunction = regexp.MustCompile(`(?:created by (\S+)(?: in goroutine \d+)?|(\S+)\([^()]*\))$`)
	dumpPlace    = regexp.MustCompile(`(\S+\.(?:go|s):\d+)(?: \+0x[0-9a-f]+)?(?: fp=\S+ sp=\S+ pc=\S+)?$`)

	countsHeader = regexp.MustCompile(`\bgoroutine(leak)? profile: total \d+$`)
	countsStack  = regexp.MustCompile(`(\d+) @(?: 0x[0-9a-f]+)*$`)
	countsFrame  = regexp.MustCompile(`#\s+0x[0-9a-f]+\s+(\S+)\+0x[0-9a-f]+\s+(.+):(\d+)$`)
)

// logLines splits a log. A JSON record, as container runtimes and structured loggers write, stands for its strings.
func logLines(text []byte) (lines []string) {
	add := func(text string) {
		for line := range strings.Lines(text) {
			// rsyslog spells a tab by its code.
			lines = append(lines, strings.TrimSpace(strings.ReplaceAll(line, "#011", "\t")))
		}
	}
	for line := range strings.Lines(string(text)) {
		var record map[string]json.RawMessage
		if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &record) != nil {
			add(line)
		}
		for _, key := range slices.Sorted(maps.Keys(record)) {
			var value string
			if json.Unmarshal(record[key], &value) == nil &&
				(strings.Contains(value, "\n") || key == "log" || key == "MESSAGE") {
				add(value)
			}
		}
	}
	return lines
}

// fromDump reads the goroutines of a dump. Where a log holds several dumps, the last of each goroutine counts.
func fromDump(lines []string) *Profile {
	dump, byGoleak := sift(lines)
	// Its errors are for goroutines with no frames, as at the end of a log that was cut short.
	goroutines, _ := gostackparse.Parse(strings.NewReader(dump))
	const leaked = " (leaked)"
	p, seen := &Profile{Leaks: byGoleak}, map[int]bool{}
	// The text of a goroutineleak profile has the healthy goroutines too.
	if slices.ContainsFunc(goroutines, func(g *gostackparse.Goroutine) bool {
		return strings.Contains(g.State, leaked)
	}) {
		p.Leaks = true
		goroutines = slices.DeleteFunc(goroutines, func(g *gostackparse.Goroutine) bool {
			return !strings.Contains(g.State, leaked)
		})
	}
	for _, g := range slices.Backward(goroutines) {
		if seen[g.ID] {
			continue
		}
		seen[g.ID] = true
		stack := Stack{Count: 1, State: g.State}
		for _, f := range g.Stack {
			stack.Frames = append(stack.Frames, Frame{f.Func, f.File, f.Line})
		}
		if f := g.CreatedBy; f != nil {
			stack.Creator = Frame{f.Func, f.File, f.Line}
		}
		p.Stacks = append(p.Stacks, stack)
	}
	return p
}

// sift returns the dumps in a log as the runtime writes them for debug=2, which is all that the parser takes.
func sift(lines []string) (dump string, byGoleak bool) {
	var out strings.Builder
	// function waits for its place, as other lines of the log may come between them.
	function, inStack := "", false
	for _, line := range lines {
		var header []string
		if strings.Contains(line, "oroutine ") {
			if header = goleakHeader.FindStringSubmatch(line); header != nil {
				byGoleak = true
			} else {
				header = dumpHeader.FindStringSubmatch(line)
			}
		}
		if header != nil {
			fmt.Fprintf(&out, "\ngoroutine %s [%s]:\n", header[1], header[2])
			function, inStack = "", true
		} else if !inStack {
			continue
		} else if place := dumpPlace.FindStringSubmatch(line); place != nil && function != "" {
			fmt.Fprintf(&out, "%s\n\t%s\n", function, place[1])
			function, inStack = "", !strings.HasPrefix(function, "created by ")
		} else if call := dumpFunction.FindStringSubmatch(line); call != nil && call[1] != "" {
			function = "created by " + call[1]
		} else if call != nil {
			function = call[2] + "()"
		}
	}
	return out.String(), byGoleak
}

// fromCounts reads the last debug=1 profile in a log.
func fromCounts(lines []string) (p *Profile, found bool) {
	for _, line := range lines {
		if header := countsHeader.FindStringSubmatch(line); header != nil {
			p = &Profile{Leaks: header[1] != ""}
		} else if p == nil {
			continue
		} else if stack := countsStack.FindStringSubmatch(line); stack != nil {
			count, _ := strconv.Atoi(stack[1])
			p.Stacks = append(p.Stacks, Stack{Count: cmp.Or(count, 1)})
		} else if frame := countsFrame.FindStringSubmatch(line); frame != nil && len(p.Stacks) > 0 {
			number, _ := strconv.Atoi(frame[3])
			last := &p.Stacks[len(p.Stacks)-1]
			last.Frames = append(last.Frames, Frame{frame[1], frame[2], number})
		}
	}
	return p, p != nil
}
