package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	stamp, err := sourceStamp("../../..")
	if err != nil {
		t.Fatal(err)
	}
	for path := range outputs {
		code, err := os.ReadFile(filepath.Join("../../..", path))
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(string(code), stamp) {
			t.Errorf("%s is stale: run CL_XML=/path/to/cl.xml go generate ./internal/api", path)
		}
	}
}

func TestOverlayMustCoverTheRegistry(t *testing.T) {
	reg, err := parseRegistry([]byte(`<registry><commands><command>
		<proto><type>cl_int</type> <name>clFrob</name></proto>
		<param><type>cl_uint</type>* <name>knobs</name></param>
	</command></commands></registry>`))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"":                            "clFrob has no line",
		"[functions]\n0 clFrob local": "no rule for the pointer knobs",
		"[functions]\n1 clFrob local": "must be numbered 0",
		"[functions]\n0 clFrob local knobs=in:size": "no parameter size",
		"[functions]\n0 clFrob quickly":             `unknown annotation "quickly"`,
	} {
		if _, err := buildModel(reg, parseOverlay(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("overlay %q: got %v, want %q", text, err, want)
		}
	}
}
