package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

const (
	growth = 10
	// maxCost is how many times the CPU time or the memory that growth may take.
	maxCost = 12
)

// measureScaling runs fixlife, without its cache, on the named shapes, or else on all, at two sizes.
// It fails if one grows worse than linearly. The modules stay in dir.
func measureScaling(out io.Writer, fixlife, dir string, names []string) error {
	for _, name := range names {
		if !slices.Contains(shapeNames(), name) {
			return fmt.Errorf("unknown shape %q; choose from %s", name, strings.Join(shapeNames(), ", "))
		}
	}
	fmt.Fprintln(out,
		"| shape | format | sizes | CPU s | peak MiB | times the CPU / memory |\n| --- | --- | --- | --- | --- | --- |")
	var costly []string
	for _, shape := range shapes {
		if len(names) > 0 && !slices.Contains(names, shape.name) {
			continue
		}
		for _, format := range append([]string{"text"}, shape.formats...) {
			small, err := shape.measure(fixlife, dir, format, shape.size)
			if err != nil {
				return err
			}
			large, err := shape.measure(fixlife, dir, format, growth*shape.size)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "| %s | %s | %d and %d %s | %.2f and %.2f | %d and %d | %s / %s |\n",
				shape.name, format, shape.size, growth*shape.size, shape.unit, small.cpu.Seconds(), large.cpu.Seconds(),
				small.peakBytes>>20, large.peakBytes>>20, ratio(large.cpu, small.cpu),
				ratio(large.peakBytes, small.peakBytes))
			if large.cpu > maxCost*small.cpu || large.peakBytes > maxCost*small.peakBytes {
				costly = append(costly, shape.name+" as "+format)
			}
		}
	}
	if len(costly) > 0 {
		return fmt.Errorf("%d times the input costs over %d times as much for: %s", growth,
			maxCost, strings.Join(costly, ", "))
	}
	return nil
}

func (s shape) measure(fixlife, dir, format string, size int) (result, error) {
	// fixlife's own setting collects nothing in a small run, which would flatter the ratio.
	run := session{module: filepath.Join(dir, fmt.Sprintf("%s-%d", s.name, size)), caches: dir, env: []string{"GOGC=100"}}
	if err := s.write(run.module, size); err != nil {
		return result{}, err
	}
	r, err := run.run(s.name, []string{fixlife, "apply", "--dry-run", "--no-cache", "--format", format, "./..."})
	if err != nil {
		return result{}, fmt.Errorf("%s of %d %s: %w", s.name, size, s.unit, err)
	}
	return r, nil
}

func shapeNames() (names []string) {
	for _, s := range shapes {
		names = append(names, s.name)
	}
	return names
}
