package loopvarescape_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/loopvarescape"
)

func TestRule(t *testing.T) { ruletest.Run(t, loopvarescape.Rule) }
