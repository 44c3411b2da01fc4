package main

import "fmt"

// A Breaker sheds optional work while the cluster is overloaded.
type Breaker struct {
	name string
	open func() bool
}

// NewBreaker returns a breaker that sheds work whenever open returns true.
func NewBreaker(name string, open func() bool) *Breaker {
	return &Breaker{name: name, open: open}
}

// Do runs work unless the breaker is open.
func (b *Breaker) Do(work func() error) error {
	if b.open() {
		return fmt.Errorf("the %s breaker is open", b.name)
	}
	return work()
}
