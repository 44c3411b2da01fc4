package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// maxRounds bounds how many fixes that wait for each other one run makes. docs/guarantees.md states it.
const maxRounds = 200

// waitingByFile counts the sites whose fixes have not had their turn.
func waitingByFile(sites []*site) map[string]int {
	counts := map[string]int{}
	for _, p := range proposals(sites) {
		if p.sites[0].entry.refusal == "" {
			counts[p.sites[0].Path] += len(p.sites)
		}
	}
	return counts
}

// giveUp turns the fixes that still wait manual. halfway is what waited when half of the rounds were made. It reports
// whether the fixes so far may stand: where the queue does not shrink, a rule is undoing or repeating its work.
func (r *run) giveUp(sites []*site, halfway map[string]int) (settling bool) {
	waiting := waitingByFile(sites)
	settling = true
	for _, path := range slices.Sorted(maps.Keys(waiting)) {
		if waiting[path] < halfway[path] {
			r.warn(path,
				fmt.Sprintf("its fixes need more than the limit of %d rounds; run apply again for the rest", maxRounds))
			continue
		}
		settling = false
		r.problem(Problem{Path: path, Message: fmt.Sprintf("fixes still led to new findings after %d rounds, "+
			"so none is made in this module; please report this, and exclude the file meanwhile", maxRounds)})
	}
	late := fmt.Sprintf("the fix waits for others beyond the limit of %d rounds; run apply again once those are made",
		maxRounds)
	for _, p := range proposals(sites) {
		p.refuse(cmp.Or(p.sites[0].entry.refusal, late))
	}
	return settling
}
