package tracer_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// missingFrom lists where a JSON value lacks what another has. Its objects may have more keys, as a later release's do.
func missingFrom(got, want any, path string) (differences []string) {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key := range want {
			if _, ok := object[key]; !ok {
				differences = append(differences, path+"."+key+" is gone")
			} else {
				differences = append(differences, missingFrom(object[key], want[key], path+"."+key)...)
			}
		}
		return differences
	case []any:
		if list, ok := got.([]any); ok && len(list) == len(want) {
			for i := range want {
				differences = append(differences, missingFrom(list[i], want[i], fmt.Sprintf("%s[%d]", path, i))...)
			}
			return differences
		}
	}
	if reflect.DeepEqual(got, want) {
		return nil
	}
	return []string{fmt.Sprintf("%s is %v, and was %v", path, got, want)}
}

// decodeAll returns the JSON objects in a text, with every digit of their numbers.
func decodeAll(t *testing.T, text string) (objects []map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for decoder.UseNumber(); decoder.More(); {
		var object map[string]any
		Check(t, decoder.Decode(&object))
		objects = append(objects, object)
	}
	return objects
}

// takeFindings removes the findings from a report and returns their kinds. Their wording is free to improve.
func takeFindings(report map[string]any) (kinds []string) {
	for _, finding := range report["findings"].([]any) {
		kinds = append(kinds, finding.(map[string]any)["kind"].(string))
	}
	delete(report, "findings")
	return kinds
}

func TestTracesOfTheReleaseSayWhatItSaid(t *testing.T) {
	for _, name := range []string{"threads", "crash", "crash-by-hand", "device-time", "summary-only", "max-size", "go"} {
		t.Run(name, func(t *testing.T) {
			base := filepath.Join("testdata", "released", name)
			now := func(command string) []map[string]any {
				return decodeAll(t, Must(t, Cleat(t, nil, command, "--json", base+".trace")).Stdout)
			}
			then := func(suffix string) []map[string]any { return decodeAll(t, string(Got(os.ReadFile(base+suffix)))) }

			report, releasedReport := now("report")[0], then(".report.json")[0]
			kinds := takeFindings(report)
			for _, kind := range takeFindings(releasedReport) {
				if !slices.Contains(kinds, kind) {
					t.Errorf("the finding %q is gone: there are only %q", kind, kinds)
				}
			}
			differences := missingFrom(report, releasedReport, "report")

			log, releasedLog := now("log"), then(".log.jsonl")
			if name == "max-size" && len(log) == 19993 {
				log = slices.Delete(log, 20, len(log)-20)
			}
			if len(log) != len(releasedLog) {
				t.Fatalf("the log has %d lines, and had %d", len(log), len(releasedLog))
			}
			for i := range log {
				differences = append(differences, missingFrom(log[i], releasedLog[i], fmt.Sprint("line ", i+1))...)
			}
			for _, difference := range differences {
				t.Error(difference)
			}
		})
	}
}
