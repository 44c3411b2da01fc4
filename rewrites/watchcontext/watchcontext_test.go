package watchcontext_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/watchcontext"
)

func TestRule(t *testing.T) { ruletest.Run(t, watchcontext.Rule) }
