package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type result struct {
	tool, scenario string
	cpu, wall      time.Duration
	peakBytes      int64
}

// row gives the figures and, with a base, how many times the base's they are.
func (r result) row(base *result) string {
	ratios := ""
	if base != nil {
		ratios = ratio(r.cpu, base.cpu) + " / " + ratio(r.wall, base.wall) + " / " + ratio(r.peakBytes, base.peakBytes)
	}
	return fmt.Sprintf("| %s | %s | %.2f | %.2f | %d | %s |",
		r.tool, r.scenario, r.cpu.Seconds(), r.wall.Seconds(), r.peakBytes>>20, ratios)
}

func ratio[T ~int64](figure, base T) string {
	if base == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", float64(figure)/float64(base))
}

func table(results []result) string {
	rows := []string{
		"| tool | case | CPU s | wall s | peak MiB | times fixlife's CPU / wall / memory |",
		"| --- | --- | --- | --- | --- | --- |",
	}
	for _, r := range results {
		var base *result
		i := slices.IndexFunc(results, func(b result) bool { return b.tool == "fixlife" && b.scenario == r.scenario })
		if i >= 0 && r.tool != "fixlife" {
			base = &results[i]
		}
		rows = append(rows, r.row(base))
	}
	return strings.Join(rows, "\n") + "\n"
}
