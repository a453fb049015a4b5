//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const root = "../.."

func pages() map[string]string {
	all := map[string]string{}
	for _, path := range append(Got(filepath.Glob(root+"/docs/*.md")), root+"/README.md") {
		all[strings.TrimPrefix(path, root+"/")] = string(Got(os.ReadFile(path)))
	}
	return all
}

var fenced = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")

// notRun are the commands that this test leaves to others.
var notRun = map[string]string{
	"scripts/test": "it is what runs this test",
	"CL_XML=":      "it needs the registry, which the project does not carry; a test of internal/api/gen notices stale output",
}

// checkout returns a copy of the project, in which commands may write.
func checkout(t *testing.T) string {
	directory := t.TempDir()
	Must(t, With(shell(`cd `+root+` && tar -c --exclude=./bin --exclude='./.?*' . | tar -x -C "$TO"`), "TO="+directory))
	return directory
}

// Each page's commands run in order. PROGRAM is one that launches kernels on PoCL.
func TestTheManualsCommands(t *testing.T) {
	t.Parallel()
	Program(t, "go")
	tools, copied := t.TempDir(), checkout(t)
	Check(t, os.Symlink(Build(t, "cmd/cleat"), filepath.Join(tools, "cleat")))
	Compile(t, "PROGRAM", "-O0", "-o", filepath.Join(tools, "PROGRAM"), clients.Source("commands.c"), SystemLoader(t), `-Dmain(...)=run(__VA_ARGS__)`,
		Write(t, tools, "main.c", "#undef main\nint run(int, char **);\nint main(void) { return run(3, (char *[]){0, \"plain\", \"\"}); }\n"))
	variables := append(Only(t, PoCL.Path(t)), "PATH="+tools+":"+os.Getenv("PATH"), "GOBIN="+t.TempDir(), "CGO_ENABLED=", "GOFLAGS=-buildvcs=false -trimpath",
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_plm=isolated", "OMPI_MCA_oob_tcp_if_include=lo")
	for name, page := range pages() {
		script := ""
		for _, block := range fenced.FindAllStringSubmatch(page, -1) {
			if !slices.Contains([]string{"sh", "go", "text"}, block[1]) {
				t.Errorf("%s has a block of the kind %q, which nothing tests", name, block[1])
			}
			for line := range strings.Lines(block[2]) {
				if first, _, _ := strings.Cut(line, " "); block[1] == "sh" && notRun[first] == "" && notRun[strings.SplitAfter(first, "=")[0]] == "" {
					script += line
				}
			}
		}
		if script == "" {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			cmd := With(exec.Command("bash", "-exo", "pipefail", "-c", script), variables...)
			cmd.Dir = copied
			Must(t, cmd)
		})
	}
}

// A sample is the body of a function. Each error must be nil, and a Println must print what its comment says.
func TestTheManualsSamples(t *testing.T) {
	t.Parallel()
	for name, page := range pages() {
		for _, block := range fenced.FindAllStringSubmatch(page, -1) {
			if block[1] != "go" {
				continue
			}
			body := regexp.MustCompile(`(?m)^((?:\w+, )?err :?= (?:[^`+"`"+`\n]|`+"`[^`]*`"+`)*)$`).ReplaceAllString(block[2], "$1\nif err != nil { panic(err) }")
			source := Write(t, t.TempDir(), "main.go", fmt.Sprintf("package main\nimport (\"fmt\"; \"github.com/cleat-cl/cleat/cl\")\nfunc main() {\n%s}\n", body))
			wrappers := Write(t, filepath.Dir(source), "wrappers.go", string(Got(os.ReadFile(root+"/examples/particles/kernels_gen.go"))))
			got := Must(t, With(exec.Command(Program(t, "go"), "run", source, wrappers), append(Only(t, PoCL.Path(t)), "CGO_ENABLED=0")...)).Stdout
			if want := regexp.MustCompile(`Println.*// (.*\n)`).FindStringSubmatch(body); want == nil || got != want[1] || !strings.Contains(body, "panic") {
				t.Errorf("%s: the sample prints %q:\n%s", name, got, body)
			}
		}
	}
}

func TestTheManualAndTheCommandsAgree(t *testing.T) {
	t.Parallel()
	flag, manual, offered := regexp.MustCompile(`(?m)(?:^|[\s\x60\[])(--[a-z][a-z-]+)`), "", map[string]string{}
	for name, page := range pages() {
		manual += page
		for _, link := range regexp.MustCompile(`\w\w\x60?\]\(([\w./-]+)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := filepath.Join(filepath.Dir(name), link[1])
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", `\W+`))
			if _, err := os.Stat(filepath.Join(root, target)); err != nil || link[2] != "" && !heading.MatchString(pages()[target]) {
				t.Errorf("%s links to %s#%s", name, link[1], link[2])
			}
		}
	}
	for _, row := range regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(Must(t, Cleat(t, nil, "--help")).Stdout, -1) {
		offered[row[1]] = Must(t, Cleat(t, nil, row[1], "--help")).Stdout
		for _, f := range flag.FindAllStringSubmatch(offered[row[1]], -1) {
			if !strings.Contains(manual, f[1]) && !slices.Contains([]string{"--help", "--output"}, f[1]) { // the manual says -o
				t.Errorf("the manual lacks cleat %s %s", row[1], f[1])
			}
		}
	}
	mentions := regexp.MustCompile("`cleat ([a-z]+)([^`]*)`").FindAllStringSubmatch(manual, -1)
	for _, mention := range mentions {
		flags, _, _ := strings.Cut(mention[2], " -- ")
		Contains(t, offered[mention[1]], "cleat "+mention[1])
		for _, f := range flag.FindAllStringSubmatch(flags, -1) {
			Contains(t, offered[mention[1]], f[1])
		}
	}
	if len(offered) < 9 || len(mentions) < 20 {
		t.Errorf("only %d commands and %d mentions were compared", len(offered), len(mentions))
	}
}
