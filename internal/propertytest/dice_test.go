package propertytest

import "math/rand/v2"

// A dice makes a template's choices for one program.
type dice struct {
	random *rand.Rand
	// twist is the index of the choice that Twist takes, among those of all its calls; offered counts them so far.
	twist, offered int
}

// noTwist makes a program that a careful rule can fix.
const noTwist = -1

// Pick returns one of the choices.
func (d *dice) Pick(choices ...string) string { return choices[d.random.IntN(len(choices))] }

// Twist offers choices that may make a fix unsafe, and returns "" unless it is the turn of one of them.
// A program gets one at most, since a hazard that a rule refuses hides any that it would miss.
func (d *dice) Twist(choices ...string) string {
	i := d.twist - d.offered
	if d.offered += len(choices); 0 <= i && i < len(choices) {
		return choices[i]
	}
	return ""
}

// A guard is code that takes a lock or sets a flag, and code that undoes that.
type guard struct{ Take, Release string }

var guards = []guard{
	{"mu.Lock()", "mu.Unlock()"},
	{"rw.RLock()", "rw.RUnlock()"},
	{"enter()", "leave()"},
	{"begin()", "finish()"},
	{"mu.Lock()", "finish()"},
	{"release := hold()", "release()"},
	{"busy = true", "busy = false"},
	{"active.Store(true)", "active.Store(false)"},
	{"pending++", "pending--"},
	{"slots <- struct{}{}", "<-slots"},
	{`api.Claim("job")`, `api.Unclaim("job")`},
}

// Guard returns a guard for one stretch of code. As a twist it is released by a plain statement;
// otherwise it is deferred or absent. A program takes one at most, so none is taken twice.
func (d *dice) Guard() guard {
	g := guards[d.random.IntN(len(guards))]
	switch {
	case d.Twist("plain", "plain", "plain") != "": // three turns, as there are many guards
		return g
	case d.random.IntN(3) > 0:
		return guard{}
	}
	return guard{Take: g.Take + "\ndefer func() { " + g.Release + " }()"}
}

// Mutex returns a guard that holds mu until the function returns.
func (d *dice) Mutex() guard {
	return guard{Take: d.Pick("mu.Lock()\ndefer mu.Unlock()", "begin()\ndefer finish()", "defer hold()()")}
}
