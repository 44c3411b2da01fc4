// Package recursive has a cycle wherever a rule follows calls, values or types.
package recursive

import (
	"context"
	"errors"
	"log"
	"os"
	"sync"
	"time"
)

type Closer interface{ Close() error }

type Node struct {
	*Node

	next   *Node
	inner  Closer
	tree   Tree
	step   Step
	stop   chan struct{}
	ctx    context.Context
	mu     sync.Mutex
	once   sync.Once
	cache  sync.Map
	values map[string]*Node
	err    error
}

type (
	Tree        map[string]Tree
	Step        func() Step
	Pointer     *Pointer
	List[T any] struct{ rest *List[T] }
	Ping        struct{ *Pong }
	Pong        struct{ *Ping }
)

func (n *Node) Close() error {
	n.Stop()
	return errors.Join(n.next.Close(), n.inner.Close(), n.Close())
}
func (n *Node) Stop()                 { _ = n.Close(); close(n.stop) }
func (n *Node) Self() *Node           { return n.Self().next.Self() }
func (n *Node) Count() int            { return n.Count() }
func (n *Node) Wrap() Closer          { return n.inner.(interface{ Wrap() Closer }).Wrap() }
func (n *Node) Done() <-chan struct{} { return n.next.Done() }

func (n *Node) Context() context.Context { n.ctx = n.next.ctx; return n.next.Context() }

func (n *Node) Run(ctx context.Context) error { go n.Run(ctx); return n.Start(ctx) }

func (n *Node) Start(ctx context.Context) error { return n.next.Run(ctx) }

func open(depth int) (Closer, error) {
	if depth > 0 {
		return reopen(depth)
	}
	return open(depth - 1)
}

func reopen(depth int) (Closer, error) {
	c, err := open(depth)
	d := c
	c = d
	if _, err = NewNode(nil); err != nil {
		return nil, err
	}
	return c, nil
}

func NewNode(values map[string]*Node) (*Node, error) {
	n, err := NewNode(same(values))
	if err != nil {
		return newOther(values)
	}
	n = &Node{next: n, values: values, tree: Tree{}}
	n.next = n
	go n.loop()
	go func() {
		for {
			n.spin()
			time.Sleep(time.Minute)
		}
	}()
	if n.inner, err = open(1); err != nil {
		return nil, err
	}
	return n.Self(), nil
}

func newOther(values map[string]*Node) (*Node, error) { return NewNode(values) }

func same[T any](v T) T { return same(v) }

func (n *Node) loop() { n.spin(); go n.loop() }

func (n *Node) spin() {
	for {
		n.loop()
		time.Sleep(time.Minute)
	}
}

func (n *Node) Put(key string, tree Tree) {
	n.tree, n.values = tree, n.next.values
	n.values[key], n.tree[key] = n, n.tree
	n.Put(key, tree[key])
}

func derive(ctx context.Context) context.Context {
	other := ctx
	ctx = other
	return derive(context.WithValue(ctx, "key", other))
}

func retry(ctx context.Context, n *Node) error {
	a, b := derive(ctx), n.Context()
	a, b = b, a
	var again func() error
	again = func() error { return again() }
	for again() != nil {
		n.lock()
		time.Sleep(time.Minute)
		n.unlock()
		if retry(a, n) != nil {
			die(b.Err())
		}
	}
	return retry(b, n)
}

func (n *Node) lock()   { n.mu.Lock(); n.lock() }
func (n *Node) unlock() { n.unlock(); n.mu.Unlock() }

func die(err error)   { abort(err); os.Exit(1) }
func abort(err error) { die(err); log.Fatal(err) }

func isBad(err error) bool { return err != nil && isBad(errors.Unwrap(err)) }

func (n *Node) Get(key string) (any, bool) { n.cache.Load(key); return n.next.Get(key) }
func (n *Node) Set(key string, value any)  { n.cache.Store(key, value); n.next.Set(key, value) }

func (n *Node) Find(key string) (any, error) {
	if value, ok := n.Get(key); ok {
		return value, nil
	}
	value, err := n.Find(key)
	failed := isBad(err)
	fine := !failed
	failed = !fine
	copied := value
	value = []any{copied}
	if fine || failed {
		n.Set(key, value)
	}
	n.once.Do(func() { _, n.err = n.Find(key) })
	return value, err
}

func counter(ctx context.Context) (*Node, error) { return counter(ctx) }

func newBreaker(open func() bool) func() bool { return newBreaker(func() bool { return open() }) }

func over(n *Node, limit int) bool { return n.Count() > limit || over(n, limit) }

func startUp(ctx context.Context, limit int) func() bool {
	n, err := counter(ctx)
	if err != nil {
		die(err)
	}
	m, err := counter(derive(ctx))
	if err != nil {
		log.Fatal(err)
	}
	newBreaker(func() bool { return over(n, limit) })
	return newBreaker(func() bool { return m.Count() > limit })
}

func pass(n *Node) *Node { n.next = n; return hand(pass(n.next)) }
func hand(n *Node) *Node { return pass(&Node{next: n}) }
func chase(p Pointer)    { *p = p; chase(*p) }

func (l *List[T]) grow() { l.rest = &List[T]{l}; l.rest.grow() }

func loops(nodes []Node, pointers []Pointer, lists []List[int], pings []Ping) {
	for i := range nodes {
		_ = pass(&nodes[i])
	}
	for _, p := range pointers {
		chase(&p)
	}
	for _, l := range lists {
		l.grow()
	}
	for _, p := range pings {
		p.Ping = &p
		var step Step
		step = func() Step { _ = p; return step }
		go step()
	}
}

// A Mesh has more ways to reach an item than could ever be listed.
type Mesh struct{ a, b, c, d, e, f, g, h, i, j, k, l any }

func knot(m any) { knot(Mesh{m, m, m, m, m, m, m, m, m, m, m, m}) }

func tangle(items []int) {
	for _, item := range items {
		knot(&item)
	}
}
