package sleepcontext_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/sleepcontext"
)

func TestRule(t *testing.T) { ruletest.Run(t, sleepcontext.Rule) }
