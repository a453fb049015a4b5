// Package oclgrind reads the messages of Oclgrind, a driver that simulates a device and checks every access of a kernel.
package oclgrind

import (
	"fmt"
	"regexp"
	"strings"
)

// Platform is the name of its platform.
const Platform = "Oclgrind"

// Error is one kind of error, at one line of a kernel.
type Error struct {
	What    string // such as "Invalid write of size 4"
	Kernel  string
	Item    string // the first work-item that made it, such as "Global(1000,0,0)"
	File    string // "" for the program's own source
	Line    string // "" if it is not known
	Source  string // the text of that line
	Repeats int    // how many messages it stands for
}

var (
	address = regexp.MustCompile(` (?:at|to) (\w+) memory address 0x\w+`)
	place   = regexp.MustCompile(`^At line (\d+)(?: \(column \d+\))? of (.*):$`)
)

// Errors finds the errors in some output, which may have other text between them.
func Errors(output string) (errors []Error) {
	seen := map[Error]int{}
	lines := strings.Split(output, "\n")
	for i := 0; i < len(lines); i++ {
		e := Error{What: address.ReplaceAllString(lines[i], " in $1 memory")}
		for ; i+1 < len(lines) && strings.HasPrefix(lines[i+1], "\t"); i++ {
			e.add(strings.TrimSpace(lines[i+1]), strings.TrimSpace(lines[i]))
		}
		if e.Kernel == "" {
			continue
		}
		key := Error{What: e.What, Kernel: e.Kernel, File: e.File, Line: e.Line}
		if _, known := seen[key]; !known {
			seen[key], errors = len(errors), append(errors, e)
		}
		errors[seen[key]].Repeats++
	}
	return errors
}

func (e *Error) add(line, previous string) {
	if name, ok := strings.CutPrefix(line, "Kernel: "); ok {
		e.Kernel = name
	} else if _, entity, ok := strings.Cut(line, "ntity: "); ok && e.Item == "" {
		e.Item, _, _ = strings.Cut(strings.TrimSpace(entity), " ")
	} else if match := place.FindStringSubmatch(previous); match != nil && e.Line == "" {
		if e.Line, e.File, e.Source = match[1], match[2], line; e.File == "input.cl" || strings.HasSuffix(e.File, "<source>") {
			e.File = ""
		}
	}
}

// OutOfBounds is the kind of finding for an access outside any memory.
const OutOfBounds = "out-of-bounds"

// Kind returns the kind of finding for an error's String.
func Kind(message string) string {
	if strings.HasPrefix(message, "Oclgrind: Invalid read") || strings.HasPrefix(message, "Oclgrind: Invalid write") {
		return OutOfBounds
	}
	return "kernel-error"
}

// Fix returns advice for an error's String.
func Fix(message string) string {
	if Kind(message) == OutOfBounds {
		return "test the index in the kernel, or make the buffer large enough for every work-item"
	}
	return "correct that line of the kernel"
}

// String describes the error in one or two lines.
func (e *Error) String() string {
	s := fmt.Sprintf("Oclgrind: %s, by work-item %s", e.What, e.Item)
	if e.Item == "" {
		s = "Oclgrind: " + e.What
	}
	switch {
	case e.Line == "":
		return s
	case e.File == "":
		s += ", at line " + e.Line + " of the kernel's source"
	default:
		s += ", at " + e.File + ":" + e.Line
	}
	if e.Source != "" && !strings.HasPrefix(e.Source, "(source not") {
		s += ":\n  " + e.Source
	}
	return s
}
