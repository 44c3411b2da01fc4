package golist

import "testing"

func TestNewerToolchainIsRefused(t *testing.T) {
	for installed, refused := range map[string]bool{
		"go1.25.3": false, "go1.26.9": false, "go1.26.1 X:nodwarf5": false, "go1.27rc1": true, "devel go1.27-0a1b2c Mon": true,
	} {
		if err := checkToolchain(installed, "go1.26.0"); (err != nil) != refused {
			t.Errorf("%s: %v", installed, err)
		}
	}
}
