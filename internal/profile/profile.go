// Package profile reads goroutine profiles and dumps, and says which findings their goroutines stand behind.
package profile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Profile is the goroutines of a program at one moment.
type Profile struct {
	Stacks []Stack
	// Leaks says that every goroutine in it is known to have leaked.
	Leaks bool
}

// A Stack is what one or more goroutines are doing.
type Stack struct {
	Count int
	// Frames has the innermost call first.
	Frames []Frame
	// State is the runtime's word, such as "chan send", and Creator the go statement. Only dumps have them.
	State   string
	Creator Frame
}

// A Frame is a call, named as the runtime names it.
type Frame struct {
	Function, File string
	Line           int
}

// Total counts the goroutines.
func (p *Profile) Total() (total int) {
	for _, s := range p.Stacks {
		total += s.Count
	}
	return total
}

// Parse reads pprof's protobuf, its debug=1 text, or a dump. The texts may lie within a log.
func Parse(data []byte) (*Profile, error) {
	// The library also takes debug=1, but keeps only its addresses.
	if parsed, err := pprof.ParseData(data); err == nil && len(parsed.SampleType) > 0 &&
		!bytes.HasPrefix(bytes.TrimSpace(data), []byte("goroutine")) {
		return fromProtobuf(parsed)
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return nil,
			errors.New("it is compressed, and is no whole pprof profile; unpack it with gunzip, or take the profile again")
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	lines := logLines(text)
	if p := fromDump(lines); len(p.Stacks) > 0 {
		return p, nil
	}
	if p, found := fromCounts(lines); found {
		return p, nil
	}
	return nil,
		errors.New("it holds no goroutine stacks; give the output of /debug/pprof/goroutine, of SIGQUIT or a panic, or of goleak")
}

func fromProtobuf(parsed *pprof.Profile) (*Profile, error) {
	kind := parsed.SampleType[len(parsed.SampleType)-1].Type
	if !slices.Contains([]string{"goroutine", "goroutines", "goroutineleak"}, kind) {
		return nil, fmt.Errorf("it is a profile of %s, not of goroutines; take /debug/pprof/goroutine instead", kind)
	}
	p := &Profile{Leaks: kind == "goroutineleak"}
	for _, sample := range parsed.Sample {
		stack := Stack{Count: int(sample.Value[len(sample.Value)-1])}
		for _, location := range sample.Location {
			for _, line := range location.Line {
				stack.Frames = append(stack.Frames, Frame{line.Function.Name, line.Function.Filename, int(line.Line)})
			}
		}
		p.Stacks = append(p.Stacks, stack)
	}
	return p, nil
}
