package include

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Option is one of the options of a build.
type Option struct {
	Flag  string // such as "-D" or "-cl-fast-relaxed-math"
	Value string // of -D, -U, -I or -include, without the quotation marks around it
	Text  string // as it was written
}

var optionWord = lazily(`(?:"[^"]*"|\\ |\S)+`)

// ParseOptions splits the options of a build.
func ParseOptions(text string) (options []Option) {
	for words := optionWord().FindAllString(text, -1); len(words) > 0; words = words[1:] {
		o := Option{Flag: words[0], Text: words[0]}
		for _, flag := range []string{"-D", "-U", "-I", "-include"} {
			value, is := strings.CutPrefix(words[0], flag)
			if !is {
				continue
			}
			if value == "" && len(words) > 1 {
				words = words[1:]
				value, o.Text = words[0], o.Text+" "+words[0]
			}
			if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
				value = value[1 : len(value)-1]
			}
			o.Flag, o.Value = flag, strings.NewReplacer(`\ `, " ", `\"`, `"`).Replace(value)
			break
		}
		options = append(options, o)
	}
	return options
}

// WithoutFiles returns the options for a flattened source.
func WithoutFiles(text string) string {
	var kept []string
	for _, o := range ParseOptions(text) {
		if o.Flag != "-I" && o.Flag != "-include" {
			kept = append(kept, o.Text)
		}
	}
	return strings.Join(kept, " ")
}

// maxFileBytes is the largest file that OnDisk finds.
const maxFileBytes = 32 << 20

// OnDisk returns a Finder that searches as compilers do: beside the including file, in the directories of -I, and in the working directory.
func OnDisk(workingDirectory, options string) Finder {
	var directories []string
	for _, o := range ParseOptions(options) {
		if o.Flag == "-I" {
			directories = append(directories, o.Value)
		}
	}
	return InDirectories(workingDirectory, directories)
}

// InDirectories is OnDisk, given the directories of -I.
func InDirectories(workingDirectory string, directories []string) Finder {
	directories = append(slices.Clip(directories), ".")
	return func(d Directive) (File, bool) {
		places := directories
		if d.Quoted && d.From != "" {
			places = slices.Insert(slices.Clone(places), 0, filepath.Dir(d.From))
		}
		for _, place := range places {
			path := under(workingDirectory, under(place, d.Name))
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
				continue
			}
			if text, err := os.ReadFile(path); err == nil {
				return File{path, string(text)}, true
			}
		}
		return File{}, false
	}
}

func under(directory, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(directory, path)
}
