package engine

import "context"

// Plan finds the bugs and works out the fixes. It writes nothing.
func Plan(ctx context.Context, request Request) (*Result, error) { return &Result{}, ctx.Err() }

// Apply is Plan, and then writes the fixes.
func Apply(ctx context.Context, request Request) (*Result, error) { return &Result{}, ctx.Err() }
