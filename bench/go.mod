module github.com/fixlife/fixlife/bench

go 1.26.0

require (
	go.lsp.dev/jsonrpc2 v1.0.1
	golang.org/x/tools v0.53.0
)

require (
	github.com/go-json-experiment/json v0.0.0-20260601182631-00ed12fed2a6 // indirect
	golang.org/x/mod v0.43.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
)
