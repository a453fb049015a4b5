package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/kernelgen"
)

func genCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gen [flags] FILE.cl...",
		Short: "Write typed Go wrappers for OpenCL C files",
		Long: "Write a Go file with the structs, enums and constants of OpenCL C files, a method for each kernel, and the sources with their headers.\n" +
			"It needs no driver and no C compiler.",
		Example: "  //go:generate go tool cleat gen -o kernels_gen.go particles.cl",
		Args:    cobra.MinimumNArgs(1),
	}
	var o kernelgen.Options
	out := cmd.Flags().StringP("output", "o", "kernels_gen.go", "write to `FILE`, or with - to the standard output")
	cmd.Flags().StringVar(&o.Package, "package", "", "the `NAME` of the package, if not that of the output's directory")
	cmd.Flags().StringVar(&o.Name, "name", "Kernels", "the `NAME` of the type that has the methods")
	cmd.Flags().StringArrayVarP(&o.Defines, "define", "D", nil, "define a `MACRO`, as NAME or NAME=VALUE")
	cmd.Flags().StringArrayVarP(&o.Directories, "include", "I", nil, "look for headers in `DIR` too")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if o.Base = filepath.Dir(*out); o.Package == "" {
			o.Package = packageIn(o.Base)
		}
		code, err := kernelgen.Generate(paths, o)
		if err != nil {
			return err
		} else if *out == "-" {
			_, err = os.Stdout.Write(code)
			return err
		}
		if info, err := os.Stat(*out); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			if old, err := os.ReadFile(*out); err != nil || !bytes.HasPrefix(old, []byte(kernelgen.Marker)) {
				return errors.Join(err, fmt.Errorf("%s was not written by cleat gen, so it was left alone: remove it, or choose another name with -o", *out))
			}
		}
		return os.WriteFile(*out, code, 0o666)
	}
	return cmd
}

// packageIn returns the name of a directory's package, or if it has no Go files yet, one like the directory's.
func packageIn(directory string) string {
	if p, _ := build.ImportDir(directory, 0); p.Name != "" {
		return p.Name
	}
	path, _ := filepath.Abs(directory)
	return strings.NewReplacer("-", "", ".", "", " ", "").Replace(strings.ToLower(filepath.Base(path)))
}
