package engine

import (
	"fmt"
	"slices"

	"github.com/fixlife/fixlife/internal/analysis/index"
)

// namedFunctions lists the functions that the config names.
func (r *Request) namedFunctions() []string {
	return slices.Concat(r.Options.WatchFunctions, r.Options.CacheFunctions, r.Options.FatalFunctions)
}

// declaredFunctions returns those of them that the workspace or a dependency declares.
func (r *run) declaredFunctions() []string {
	return slices.DeleteFunc(r.namedFunctions(), func(name string) bool {
		return !r.snapshot.Declares(name, index.Unversioned)
	})
}

// undeclaredFunctions warns of the rest, which no rule can ever match.
func (r *Request) undeclaredFunctions(declared []string) (warnings []Warning) {
	for _, name := range r.namedFunctions() {
		if !slices.Contains(declared, name) {
			warnings = append(warnings,
				Warning{Message: fmt.Sprintf("the config names the function %s, which matches nothing "+
					"in the loaded modules or their imports; check its import path, its type and its spelling", name)})
		}
	}
	return warnings
}
