package api_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const includes = "#define CL_ENABLE_BETA_EXTENSIONS\n#include <CL/cl_icd.h>\n#include <CL/cl_layer.h>\n#include <stddef.h>\n"

// preprocess returns the installed headers, which may be older than the tables.
func preprocess(t *testing.T, flag string) string {
	source := Write(t, t.TempDir(), "all.c", includes)
	Compile(t, "all.o", "-c", source)
	return Must(t, exec.Command("gcc", "-DCL_TARGET_OPENCL_VERSION=300", "-E", flag, source)).Stdout
}

// hold has the C compiler check claims, and fails if there are fewer than expected.
func hold(t *testing.T, least int, claims []string) {
	if len(claims) < least {
		t.Errorf("only %d facts could be checked", len(claims))
	}
	source := includes
	for _, claim := range claims {
		source += fmt.Sprintf("_Static_assert(%s, %[1]q);\n", claim)
	}
	Compile(t, "claims.o", "-c", Write(t, t.TempDir(), "claims.c", source))
}

func TestSlotsMatchTheHeaders(t *testing.T) {
	headers := preprocess(t, "-P")
	var claims []string
	for id, f := range api.Funcs[:api.NumSlots] {
		if strings.Contains(headers, f.Name+";") {
			claims = append(claims, fmt.Sprintf("offsetof(cl_icd_dispatch, %s) == 8 * %d", f.Name, id))
		}
	}
	hold(t, api.NumSlots-1, claims)
}

func TestParametersMatchTheHeaders(t *testing.T) {
	headers := regexp.MustCompile(`\(\s*\*\s*\w*\)\s*\([^)]*\)`).ReplaceAllString(preprocess(t, "-P"), "* callback")
	var claims []string
	for id := range api.ID(api.NumFuncs) {
		f := &api.Funcs[id]
		found := regexp.MustCompile(`\n\s*` + f.Name + `\s*\(([^)]*)\)`).FindStringSubmatch(headers)
		if found == nil || found[1] == "void" || f.Until != 0 {
			continue
		}
		params := strings.Split(found[1], ",")
		if len(params) != len(f.Params) { // the headers may have a former signature
			f = &api.Funcs[id.InRevision(0)]
		}
		claims = append(claims, fmt.Sprintf("sizeof(&%s) && %d == %d", f.Name, len(params), len(f.Params)))
		for i, param := range params[:min(len(params), len(f.Params))] {
			size := 8 - 4*(f.Narrow>>i&1)
			claims = append(claims, fmt.Sprintf("sizeof(&%s) && sizeof(struct { %s; }) == %d", f.Name, strings.ReplaceAll(strings.TrimSpace(param), "[]", "[1]"), size))
		}
	}
	hold(t, 900, claims)
}

func TestConstantsAndTypesMatchTheHeaders(t *testing.T) {
	macros, headers := preprocess(t, "-dM"), preprocess(t, "-P")
	var claims []string
	constant := func(name string, value int64) {
		if strings.Contains(macros, "#define "+name+" ") {
			claims = append(claims, fmt.Sprintf("(int)%s == (int)%dL", name, value))
		}
	}
	for value := range int64(0x11000) {
		if name, ok := api.ConstantName(value); ok {
			constant(name, value)
		}
		constant(api.Status(-value).String(), -value)
	}
	for _, typ := range api.Types {
		if !strings.HasPrefix(typ.Name, "cl_") || !strings.Contains(headers, " "+typ.Name+";") {
			continue
		}
		claims = append(claims, fmt.Sprintf("sizeof(%s) == %d", typ.Name, typ.Size))
		for _, field := range typ.Fields {
			claims = append(claims, fmt.Sprintf("offsetof(%s, %s) == %d", typ.Name, field.Name, field.Offset))
		}
		for _, c := range typ.Names {
			constant(c.Name, c.Value)
		}
	}
	hold(t, 800, claims)
}

// check.SameTable dereferences every peer.
func TestPeersHaveTables(t *testing.T) {
	for _, f := range api.Funcs {
		for set := f.Peers; set != 0; set = set.Rest() {
			if p := f.Params[set.First()]; !p.Object.Dispatchable() {
				t.Errorf("%s of %s has no table", p.Name, f.Name)
			}
		}
	}
}
