package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A shape is a module full of findings that grows in one direction.
type shape struct {
	name, unit string
	// size is the smaller size: large enough that start-up does not hide the growth.
	size  int
	files func(size int) map[string]string
	// formats lists those to measure beside text.
	formats []string
}

var shapes = []shape{
	{"module", "controllers", 100, manyPackages, nil},
	{"function", "blocks", 100, longFunction, nil},
	{"chain", "calls deep", 300, deepChain, nil},
	{"crowded", "blocks", 10, crowdedFunction, []string{"sarif"}},
	{"file", "functions", 200, manyFunctions, []string{"json", "sarif", "github", "gitlab", "rdjson", "dot"}},
	{"refused", "fixes", 100, refusedFixes, nil},
	{"maps", "fields", 15, manyMaps, nil},
	{"unformatted", "start-ups", 50, unformattedCounters, nil},
	{"table", "MB", 6, dataTable, nil},
}

func (s shape) write(dir string, size int) error {
	files := s.files(size)
	// Below Go 1.22, so that loopvar-escape has work.
	files["go.mod"] = "module example.com/generated\n\ngo 1.21\n"
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// numbered puts i in place of each NUM in text, and i+1 in place of each NEXT.
func numbered(text string, i int) string {
	return strings.NewReplacer("NUM", strconv.Itoa(i), "NEXT", strconv.Itoa(i+1)).Replace(text)
}

func repeated(text string, times int) string {
	var all strings.Builder
	for i := range times {
		all.WriteString(numbered(text, i))
	}
	return all.String()
}

const controller = `
import (
	"context"
	"os"
	"sync"
	"time"
)

type Controller struct {
	files  sync.Map
	counts map[string]int
}

func New(counts map[string]int) *Controller {
	c := &Controller{counts: counts}
	go func() {
		for {
			c.files.Delete("stale")
			time.Sleep(time.Minute)
		}
	}()
	return c
}

func (c *Controller) Run(ctx context.Context) error {
	for _, name := range os.Args {
		go func() { c.counts[name]++ }()
	}
	for {
		if _, err := c.Read("ready"); err == nil {
			break
		}
		time.Sleep(5 * time.Second)
	}
	<-ctx.Done()
	return nil
}

func (c *Controller) Read(name string) ([]byte, error) {
	if known, ok := c.files.Load(name); ok {
		return known.([]byte), nil
	}
	text, err := os.ReadFile(name)
	c.files.Store(name, text)
	return text, err
}
`

func mainFile(imports, body string) string {
	return fmt.Sprintf(`package main

import (
	"context"
	"os"
	"os/signal"
%s)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
%s}
`, imports, body)
}

// manyPackages uses the same names in every package, which is the worst case for a search by name.
func manyPackages(size int) map[string]string {
	files := map[string]string{
		"main.go": mainFile(repeated("\t\"example.com/generated/internal/uNUM\"\n", size),
			repeated("\tgo uNUM.Start(ctx)\n", size)+"\t<-ctx.Done()\n"),
	}
	for i := range size {
		files[numbered("internal/cNUM/controller.go", i)] = numbered("package cNUM\n"+controller, i)
		files[numbered("internal/uNUM/user.go", i)] = numbered(`package uNUM

import (
	"context"

	"example.com/generated/internal/cNUM"
)

func Start(ctx context.Context) error {
	return cNUM.New(nil).Run(ctx)
}
`, i)
	}
	return files
}

// soundBlock has the look of each bug, and none of them.
const soundBlock = `	for {
		if _, err := os.Stat("readyNUM"); err == nil {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		default:
			time.Sleep(time.Millisecond)
		}
	}
	for _, name := range os.Args {
		name := name
		go func() { _ = os.Remove(name) }()
	}
	if _, ok := files.Load("fileNUM"); !ok {
		text, err := os.ReadFile("fileNUM")
		if err != nil {
			return err
		}
		files.Store("fileNUM", text)
	}
`

const buggyBlock = `	for {
		if _, err := os.Stat("readyNUM"); err == nil {
			break
		}
		time.Sleep(5 * time.Second)
	}
	for _, name := range os.Args {
		go func() { _ = os.Remove(name) }()
	}
	if _, ok := files.Load("fileNUM"); !ok {
		text, err := os.ReadFile("fileNUM")
		files.Store("fileNUM", text)
		if err != nil {
			return err
		}
	}
`

// longFunction has bugs at its start, middle and end.
func longFunction(size int) map[string]string {
	half := repeated(soundBlock, size/2)
	return oneFunction(buggyBlock + half + buggyBlock + half + buggyBlock)
}

// crowdedFunction has as many more bugs as it has more lines.
func crowdedFunction(size int) map[string]string { return oneFunction(repeated(buggyBlock, size)) }

func oneFunction(body string) map[string]string {
	return map[string]string{
		"long.go": `package a

import (
	"context"
	"os"
	"sync"
	"time"
)

var files sync.Map

func Long(ctx context.Context) error {
` + body + "\treturn ctx.Err()\n}\n",
	}
}

// deepChain has a context to follow up, a context to thread down, and a pointer and a map to follow down.
func deepChain(size int) map[string]string {
	return map[string]string{
		"main.go": mainFile("",
			"\tfor _, name := range os.Args {\n\t\tkeep0(&name)\n\t}\n\tbuild0(nil).counts[\"runs\"]++\n\t_ = await0(ctx)\n"),
		"chain.go": `package main

import (
	"context"
	"os"
	"time"
)

type sweeper struct{ counts map[string]int }
` + repeated(`
func awaitNUM(ctx context.Context) error { return awaitNEXT(ctx) }

func keepNUM(name *string) { keepNEXT(name) }

func buildNUM(counts map[string]int) *sweeper { return buildNEXT(counts) }
`, size) + numbered(`
func awaitNUM(ctx context.Context) error {
	for {
		if _, err := os.Stat("ready"); err == nil {
			return ctx.Err()
		}
		time.Sleep(5 * time.Second)
	}
}

func keepNUM(name *string) {
	go func() { _ = os.Remove(*name) }()
}

func buildNUM(counts map[string]int) *sweeper { return newSweeper(counts) }

func newSweeper(counts map[string]int) *sweeper {
	s := &sweeper{counts: counts}
	go func() {
		for {
			_ = os.Remove("stale")
			time.Sleep(time.Minute)
		}
	}()
	return s
}
`, size),
	}
}
