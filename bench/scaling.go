package main

import (
	"fmt"
	"io"
	"path/filepath"
)

const growth = 10

// measureScaling runs fixlife, without its cache, on each shape at two sizes. The modules stay in dir.
func measureScaling(out io.Writer, fixlife, dir string) error {
	fmt.Fprintln(out, "| shape | sizes | CPU s | peak MiB | times the CPU / memory |\n| --- | --- | --- | --- | --- |")
	for _, shape := range shapes {
		var results []result
		for _, size := range []int{shape.size, growth * shape.size} {
			// fixlife's own setting collects nothing in a small run, which would flatter the ratio.
			s := session{module: filepath.Join(dir, fmt.Sprintf("%s-%d", shape.name, size)), caches: dir, env: []string{"GOGC=100"}}
			if err := shape.write(s.module, size); err != nil {
				return err
			}
			r, err := s.run(shape.name, []string{fixlife, "apply", "--dry-run", "--no-cache", "./..."})
			if err != nil {
				return fmt.Errorf("%s of %d %s: %w", shape.name, size, shape.unit, err)
			}
			results = append(results, r)
		}
		small, large := results[0], results[1]
		fmt.Fprintf(out, "| %s | %d and %d %s | %.2f and %.2f | %d and %d | %s / %s |\n", shape.name, shape.size, growth*shape.size, shape.unit,
			small.cpu.Seconds(), large.cpu.Seconds(), small.peakBytes>>20, large.peakBytes>>20,
			ratio(large.cpu, small.cpu), ratio(large.peakBytes, small.peakBytes))
	}
	return nil
}
