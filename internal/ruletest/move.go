package ruletest

import (
	"strings"
)

const modulePath = "example.com/fixture/"

// Moved returns a case with the given files under another name, and so another import path.
// Options that name the case's functions do not follow it.
func (c *Case) Moved(name string, files map[string][]byte) *Case {
	imports := strings.NewReplacer(modulePath+c.Name+"/", modulePath+name+"/", modulePath+c.Name+`"`, modulePath+name+`"`)
	moved := *c
	moved.Name, moved.Files = name, map[string][]byte{}
	for file, text := range files {
		moved.Files[file] = []byte(imports.Replace(string(text)))
	}
	return &moved
}

// NamesFunctions reports whether an option names one of the case's functions, which ties it to its import path.
func (c *Case) NamesFunctions() bool {
	return strings.Contains(c.setting, modulePath)
}
