package droppedcontext_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/droppedcontext"
)

func TestRule(t *testing.T) { ruletest.Run(t, droppedcontext.Rule) }
