// Bench runs fixlife beside its peers on one module and prints CPU time, wall
// time and peak memory for each. docs/performance.md describes its use.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		// Not 1, which from a measured tool means findings.
		os.Exit(2)
	}
}

func run() error {
	if slices.Equal(os.Args[1:], []string{loadAllArgument}) {
		return loadAllSyntax()
	}
	binary := flag.String("fixlife", "fixlife", "the fixlife `binary` to measure")
	selected := flag.String("tools", "fixlife,loadall", "comma-separated `names`: "+strings.Join(toolNames(), ", "))
	cases := flag.String("cases", "cold,warm", "comma-separated `cases`: cold, warm, hook, editor")
	edit := flag.String("edit", "",
		"the `file`, relative to the module, that the hook and editor cases edit; it is restored")
	caches := flag.String("caches", "",
		"keep each tool's caches in this `folder`, so that a later run can skip the cold case")
	runs := flag.Int("runs", 3, "report the median of this `number` of runs; a cold run of over two minutes is made once")
	scaling := flag.Bool("scaling", false, "measure fixlife alone on generated modules of two sizes, and take no folder")
	only := flag.String("shapes", "",
		"with -scaling, only these comma-separated `names`: "+strings.Join(shapeNames(), ", "))
	flag.Parse()
	if *scaling != (flag.NArg() == 0) || flag.NArg() > 1 {
		return errors.New("name one module folder, or ask for generated ones: bench [flags] FOLDER, or bench -scaling")
	}
	// The tools run in the module's folder, where a relative path would mean something else.
	fixlife, err := exec.LookPath(*binary)
	if err == nil {
		fixlife, err = filepath.Abs(fixlife)
	}
	if err != nil && (*scaling || strings.Contains(*selected, "fixlife")) {
		return fmt.Errorf("%w; build fixlife and name it with -fixlife", err)
	}
	tools, err := selectTools(strings.Split(*selected, ","), fixlife)
	if err != nil {
		return err
	}
	if *caches == "" {
		if *caches, err = os.MkdirTemp("", "fixlife-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(*caches) //nolint:errcheck // A leftover temporary folder harms no result.
	}
	cacheRoot, err := filepath.Abs(*caches)
	if err != nil {
		return err
	}
	if *scaling {
		return measureScaling(os.Stdout, fixlife, cacheRoot, strings.Fields(strings.ReplaceAll(*only, ",", " ")))
	}

	var results []result
	for name := range strings.SplitSeq(*cases, ",") {
		var sessions []session
		for _, t := range tools {
			if name != "hook" && name != "editor" || t.hook != nil {
				sessions = append(sessions,
					session{tool: t, module: flag.Arg(0), caches: filepath.Join(cacheRoot, t.name), edit: *edit})
			}
		}
		medians, err := measureInTurn(sessions, name, *runs)
		if err != nil {
			return err
		}
		results = append(results, medians...)
	}
	fmt.Print(table(results))
	return nil
}
