package icd_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func open(names ...string) *icd.Set {
	s := icd.Find(names...)
	s.Open()
	return s
}

func wantPlatforms(t *testing.T, s *icd.Set, want ...string) {
	t.Helper()
	var got []string
	for _, p := range s.Platforms {
		got = append(got, p.Name)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("platforms (-want +got):\n%s\n%v", diff, s.Err())
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	library := mock.New(t, mock.Config{Library: "lib with spaces é.so"}).Path
	for content, clean := range map[string]bool{
		library + "\n":                        true,
		library:                               true,
		library + "\r\n":                      false,
		library + "\r":                        false,
		"\ufeff" + library + "\r\n":           false,
		" \t" + library + " \t\n\n":           false,
		"\n# the vendor's driver\n" + library: false,
		library + "\n\x1a":                    false,
		Got(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(library + "\r\n")): false,
	} {
		s := open(Write(t, t.TempDir(), "a.icd", content))
		if wantPlatforms(t, s, "Mock"); s.Err() != nil || (s.Drivers[0].Warnings == nil) != clean {
			t.Errorf("%q: %v, warnings %q", content, s.Err(), s.Drivers[0].Warnings)
		}
	}
	wantPlatforms(t, open(filepath.Dir(Write(t, t.TempDir(), "A.ICD", library))), "Mock")
}

func TestEveryFormOfHandshake(t *testing.T) {
	for _, quirks := range []mock.Quirk{0, mock.InfoByExport, mock.InfoByLookup, mock.InfoByLookup | mock.InfoByExport,
		mock.ListByExport, mock.ICD2, mock.NoDevices, mock.SeparateTables, mock.ReadOnlyTable} {
		wantPlatforms(t, open(mock.New(t, mock.Config{Platforms: 2, Quirks: quirks}).Path), "Mock", "Mock 2")
	}
}

func TestVariables(t *testing.T) {
	empty := mock.New(t, mock.Config{Name: "An empty one", Quirks: mock.NoDevices}).Path
	cpu, gpu, modern := mock.New(t, mock.ATIStream).Path, mock.New(t, mock.NVIDIA).Path, mock.New(t, mock.Modern).Path
	vendors, none := t.TempDir(), t.TempDir()
	Write(t, vendors, "1.icd", empty)
	Write(t, vendors, "2.icd", cpu)
	file := Write(t, vendors, "3.icd", gpu)
	sorted := []string{"NVIDIA CUDA", "ATI Stream", "An empty one"}
	for _, c := range []struct {
		variables []string
		want      []string
	}{
		{[]string{"OPENCL_VENDOR_PATH", vendors}, sorted},
		{[]string{"OCL_ICD_VENDORS", vendors + "/"}, sorted},
		{[]string{"OCL_ICD_VENDORS", "", "OPENCL_VENDOR_PATH", vendors}, sorted},
		{[]string{"OCL_ICD_VENDORS", none, "OPENCL_VENDOR_PATH", vendors}, nil},
		{[]string{"OCL_ICD_VENDORS", file}, sorted[:1]},
		{[]string{"OCL_ICD_VENDORS", "2.icd", "OPENCL_VENDOR_PATH", vendors}, sorted[1:2]},
		{[]string{"OCL_ICD_VENDORS", cpu}, sorted[1:2]},
		{[]string{"OCL_ICD_VENDORS", vendors, "OCL_ICD_FILENAMES", strings.Join([]string{modern, "", gpu, ""}, string(filepath.ListSeparator))}, append([]string{"Modern"}, sorted...)},
		{[]string{"OCL_ICD_VENDORS", vendors, "OCL_ICD_PLATFORM_SORT", "none"}, []string{"An empty one", "ATI Stream", "NVIDIA CUDA"}},
	} {
		t.Run(c.variables[0], func(t *testing.T) {
			t.Setenv("OCL_ICD_FILENAMES", "")
			for i := 0; i < len(c.variables); i += 2 {
				t.Setenv(c.variables[i], c.variables[i+1])
			}
			wantPlatforms(t, open(), c.want...)
			wantPlatforms(t, open(modern), "Modern")
		})
	}

	t.Setenv("OCL_ICD_FILENAMES", "")
	t.Setenv("OCL_ICD_VENDORS", vendors)
	t.Setenv("OCL_ICD_DEFAULT_PLATFORM", "1")
	if s := open(); s.Default != s.Platforms[1] {
		t.Errorf("the default is %v", s.Default)
	}
	t.Setenv("OCL_ICD_DEFAULT_PLATFORM", "3")
	Contains(t, strings.Join(open().Warnings, ""), "below 3")
}

func TestFindLoadsNothing(t *testing.T) {
	d := mock.New(t, mock.Config{})
	if s := icd.Find(d.Path); len(s.Drivers) != 1 || d.Loaded() {
		t.Error("the driver was loaded")
	}
}
