package endlessloop_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/endlessloop"
)

func TestRule(t *testing.T) { ruletest.Run(t, endlessloop.Rule) }
