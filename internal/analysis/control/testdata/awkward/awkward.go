// Package awkward has the control flow that the standard library has little of.
package awkward

import "os"

func yes(...any) bool         { return true }
func channel(...any) chan int { return nil }
func number(...any) int       { return 0 }
func pointer() *int           { return nil }
func value() any              { return nil }
func die()                    { os.Exit(1) }

type counter int

func (c *counter) add() { *c++ }

func irreducible() {
	x := 0
	if yes(x) {
		goto second
	}
first:
	x = number(x)
second:
	x += number()
	if yes(x) {
		goto first
	}
	yes(x)
}

func labels() {
	x := 0
outer:
	for i := number(); yes(i, x); i += number(x) {
	inner:
		switch x = number(x); {
		case yes(x), yes(i):
			continue outer
		default:
			x++
			fallthrough
		case yes():
			for range channel(x) {
				if yes(x) {
					break inner
				}
				x = 3
				break outer
			}
			x = 4
		}
		yes(x)
	}
	yes(x)
}

func selects() {
	x, ok := 0, false
	for yes(x) {
		select {
		case x = <-channel(x):
			yes(x)
		case x, ok = <-channel(ok):
			continue
		case channel(x) <- number(x):
			return
		case *pointer() = <-channel():
			break
		case y := <-channel():
			yes(x, y)
		default:
			yes(x, ok)
		}
		yes(x, ok)
	}
	select {
	case <-channel():
		return
	case <-channel(x):
	}
	select {
	case x = <-channel(x):
	}
	yes(x)
	select {}
}

func ranges(list []int) (k int) {
	v := number()
	for k, v = range list {
		yes(k, v)
		v = 1
	}
	for range number(k, v) {
		var fresh int
		yes(fresh)
		fresh = 1
	}
	for *pointer() = range number() {
		yes(k)
	}
	return k + v
}

func typeSwitches() {
	for yes() {
		switch x := number(); v := value().(type) {
		case int:
			yes(v, x)
			v = 1
			yes(v)
		default:
			yes(v)
			die()
		case nil, string:
			if yes(v) {
				v = value()
			}
			yes(v)
		}
	}
}

func operands() {
	x, y := number(number()), number()
	x, y = number(y), number(x)
	var (
		a = number(x)
		b = number(a, y)
	)
	if yes(a) && yes(b) || yes(x) {
		defer yes(number())
		go yes(number())
	}
	(die())
	yes()
}

func addresses() {
	var c counter
	c.add()
	yes(c)
	var d counter
	(&d).add()
	yes(d)
}
