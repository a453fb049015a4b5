package explain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// SourceError is the name of the rule for a build whose log reports an error in the program.
const SourceError = "source-error"

// optionRules are about builds that fail. NVIDIA reports bad options as it does bad source, so there the log decides.
var optionRules = []rule{
	{name: "option-stray-word", condition: "a word of the options is no option, as after a space in a path", trustsStatus: true,
		on: isBuild, statuses: buildFailures, check: strayWord, mayCrash: true},
	{name: "option-rejected", condition: "the compiler does not accept one of the options", nature: Limit, trustsStatus: true,
		on: isBuild, statuses: buildFailures, check: optionRejected},
	{name: SourceError, condition: "the compiler or the linker has found an error in the program", nature: Limit, trustsStatus: true,
		on: isBuild, statuses: compilerFailures, check: sourceError},
}

func (c *call) options() (options string) {
	if c.arg("options") != 0 {
		c.optionally(func() { options = string(c.pointee("options", 0)) })
	}
	return options
}

var optionWord = text.Pattern(`(?:"[^"]*"|'[^']*'|\\.|\S)+`)

func (c *call) optionWords() []string { return optionWord().FindAllString(c.options(), -1) }

// BuildLog returns as much of the compiler's log as is known of a failed call, or "".
func BuildLog(given *Call) string { return newCall(given).log() }

func (c *call) log() string {
	if len(c.Log) > 0 {
		return strings.TrimSpace(string(c.Log))
	}
	var logs []string
	for _, a := range c.answers {
		if a.Query == api.CL_PROGRAM_BUILD_LOG && (a.Handle == c.arg("program") || a.Handle == c.Result) {
			logs = append(logs, strings.TrimSpace(text.BeforeNUL(a.data)))
		}
	}
	return strings.TrimSpace(strings.Join(slices.Compact(logs), "\n"))
}

var aboutOptions = text.Pattern(`(?im)^.*(command line|(unknown|unrecognized|unsupported|invalid)( build| compiler| linker)? (option|argument[: ]|value)).*$`)

// complaint returns the lines in which the log speaks of the options, and whether the options are why the build failed.
func (c *call) complaint() (string, bool) {
	lines := aboutOptions().FindAllString(c.log(), -1)
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "warning") || strings.Contains(line, "note:") })
	complaint := strings.Join(lines, "\n")
	named := slices.ContainsFunc(c.optionWords(), func(word string) bool { return mentions(complaint, word) })
	const mesa = "Couldn't create Clang invocation" // is all that Mesa says of an option that it does not know
	return complaint, named || c.unfinished || strings.Contains(c.log(), mesa) || slices.Contains(optionFailures, c.Status)
}

// mentions reports whether a text has a word on its own.
func mentions(log, word string) bool {
	return slices.Contains(strings.FieldsFunc(log, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`", r) }), word)
}

// valueFollows lists the options whose value may be the next word.
var valueFollows = []string{"-D", "-I", "-U", "-x", "-s", "-include", "-isystem", "-Xclang", "-mllvm", "-target", "-triple"}

func strayWord(c *call) *breach {
	complaint, refused := c.complaint()
	words := c.optionWords()
	for i, word := range words {
		if !refused || strings.HasPrefix(word, "-") || i > 0 && slices.Contains(valueFollows, words[i-1]) {
			continue
		}
		// The compiler may have stopped at an earlier word.
		if slices.ContainsFunc(words[:i], func(earlier string) bool { return strings.HasPrefix(earlier, "-") && !standardOption(earlier) }) && !mentions(complaint, word) {
			return nil
		}
		b := broken("%q is no option, and belongs to none", word).fixBy("remove it, or begin it with its option, such as -D or -I")
		switch before := strings.Join(words[max(i-2, 0):i], " "); {
		case i > 0 && strings.HasPrefix(words[i-1], "-I") || strings.HasPrefix(before, "-I ") && !strings.HasPrefix(words[i-1], "-"):
			path := strings.TrimPrefix(words[i-1], "-I")
			b.cause += ": the space after " + strconv.Quote(path) + " ends the path of -I"
			b.fixBy("use a directory without a space in its path, such as a link named %s_%s; drivers differ on quotation marks", path, word)
		case i > 0 && strings.HasPrefix(words[i-1], "-D") || strings.HasPrefix(before, "-D ") && !strings.HasPrefix(words[i-1], "-"):
			b.cause += ": the space after " + strconv.Quote(words[i-1]) + " ends the definition of -D"
			b.fixBy("write the definition without a space, as -DNAME=VALUE, or put a #define into the source")
		}
		return b
	}
	return nil
}

var standardOptions = strings.Fields(`-w -Werror -g -cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt
	-cl-opt-disable -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp -cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations
	-cl-finite-math-only -cl-fast-relaxed-math -cl-kernel-arg-info -cl-std=CL1.1 -cl-std=CL1.2 -create-library -enable-link-options`)

// standardOption reports whether every driver since OpenCL 1.2 should know an option.
func standardOption(word string) bool {
	return strings.HasPrefix(word, "-D") || strings.HasPrefix(word, "-I") || slices.Contains(standardOptions, word)
}

func optionRejected(c *call) *breach {
	complaint, refused := c.complaint()
	if !refused || c.explained {
		return nil
	}
	words := c.optionWords()
	for _, word := range words {
		if strings.HasPrefix(word, "-") && mentions(complaint, word) {
			return broken("the compiler does not accept the option %q", word).fixBy("%s", replaceOption(word))
		}
	}
	unusual := slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, "-") || standardOption(word) })
	if len(unusual) == 0 {
		return broken("the compiler does not accept the options %q", c.options()).fixBy("leave them out one at a time, to find which it is")
	}
	return broken("the compiler does not accept the options, of which not every driver knows %s", enumerate(mapped(unusual, strconv.Quote), "and")).
		fixBy("%s", replaceOption(unusual[0]))
}

func replaceOption(word string) string {
	if closest := closest(word, standardOptions); closest != "" && closest != word && !strings.HasPrefix(word, "-cl-std=") {
		return "write " + closest + " for " + word
	}
	if strings.HasPrefix(word, "-cl-std=") {
		return "ask for a version that the device lists in CL_DEVICE_OPENCL_C_VERSION, such as -cl-std=CL1.2"
	}
	return "leave " + word + " out, or pass it only to the driver that knows it"
}

func sourceError(c *call) *breach {
	if c.explained {
		return nil
	}
	for line := range strings.Lines(c.log()) {
		if strings.Contains(strings.ToLower(line), "error") {
			return broken("the compiler says: %s", text.Safe(strings.TrimSpace(line))).fixBy("correct the source or the options")
		}
	}
	if c.Status == api.CL_LINK_PROGRAM_FAILURE { // whose log is lost, if the driver returns no program
		return broken("the linker has rejected the programs").fixBy("check that each function is defined once, among all the inputs")
	}
	return c.undecided()
}
