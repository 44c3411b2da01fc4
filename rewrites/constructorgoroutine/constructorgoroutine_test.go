package constructorgoroutine_test

import (
	"testing"

	"github.com/fixlife/fixlife/internal/ruletest"
	"github.com/fixlife/fixlife/rewrites/constructorgoroutine"
)

func TestRule(t *testing.T) { ruletest.Run(t, constructorgoroutine.Rule) }
