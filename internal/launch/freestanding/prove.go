//go:build linux

package freestanding

import (
	"debug/elf"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var (
	// harmless is all that freestanding code may use of the runtime: functions that call nothing and need no set-up,
	// and flags for the processor's features, which select the portable code while they are zero.
	harmless = regexp.MustCompile(`^(runtime\.(memmove|memclrNoHeapPointers|memequal|cmpstring|writeBarrier|zerobase|gcbits\.\*|memmoveBits|arm64HasATOMICS|arm64UseAlignedLoads)` +
		`|memeqbody|cmpbody|block_size|internal/cpu\.(X86|ARM64)|internal/runtime/syscall/linux\.Syscall6)(\.abi0)?$`)
	// trapped functions are called only to panic, to grow a stack or to serve the garbage collector. An image has traps instead.
	trapped = regexp.MustCompile(`^(runtime\.)?(morestack(_noctxt)?|panic(Bounds|divide|shift|unsafe\w+|SliceConvert)|gcWriteBarrier\d?|wbMove|wbZero)(\.abi0)?$`)
	// typeInformation is left out, since code only passes it to functions that are trapped or forbidden.
	typeInformation = regexp.MustCompile(`^(type|typerel)[:.]`)
	ofRuntime       = regexp.MustCompile(`^(runtime[./]|internal/|reflect\.|sync\.)`)
	// ofLinker matches the symbols that the linker makes for its own purposes.
	ofLinker = regexp.MustCompile(`^\w+:|\*$`)
)

// reach returns the parts that the roots refer to, directly or not. Its error lists every reason why they are not freestanding.
func (o *object) reach(roots []string) ([]*part, error) {
	var kept []*part
	var errs []error
	seen := map[*part]bool{}
	for _, name := range roots {
		if o.named[name] == nil {
			return nil, fmt.Errorf("the program has no symbol %s", name)
		}
		kept, seen[o.named[name]] = append(kept, o.named[name]), true
	}
	for i := 0; i < len(kept); i++ {
		for _, ref := range o.references(kept[i]) {
			switch target := ref.target; {
			case o.isThreadLocal(ref):
				errs = append(errs, fmt.Errorf("%s uses thread-local storage", kept[i].path()))
			case o.isInterfaceTable(ref):
				errs = append(errs, fmt.Errorf("%s makes an interface value", kept[i].path()))
			case seen[target] && target.Size > 0 || trapped.MatchString(target.Name) || typeInformation.MatchString(target.Name):
			case ofRuntime.MatchString(target.Name) && !harmless.MatchString(target.Name) || target.Section == elf.SHN_UNDEF:
				errs = append(errs, fmt.Errorf("%s needs %s", kept[i].path(), target.Name))
			case target.Size == 0 && (ref.addend > 0 || ofLinker.MatchString(target.Name)):
				errs = append(errs, fmt.Errorf("%s refers into %s, which has no size: %s", kept[i].path(), target.Name, unknownRelease))
			case !seen[target]:
				kept = append(kept, target)
				seen[target], target.from = true, kept[i]
			}
		}
	}
	return kept, errors.Join(append(errs, o.checkInitializers(seen))...)
}

// isInterfaceTable reports whether a reference leads to the methods of an interface value. Go 1.27 keeps such tables
// among the types, without names. A table begins with a pointer there, while a type begins with its size.
func (o *object) isInterfaceTable(ref reference) bool {
	if typeInformation.MatchString(ref.target.Name) && !ref.target.code {
		_, isPointer := o.findRelocation(ref.target.Section, ref.target.Value+ref.targetWord())
		return isPointer
	}
	return strings.HasPrefix(ref.target.Name, "go:itab")
}

func (o *object) isThreadLocal(ref reference) bool {
	if o.arch == elf.EM_X86_64 {
		kind := elf.R_X86_64(ref.kind)
		return kind == elf.R_X86_64_GOTTPOFF || kind == elf.R_X86_64_TPOFF32
	}
	return strings.Contains(elf.R_AARCH64(ref.kind).String(), "TLS")
}

var initializer = regexp.MustCompile(`^(map\.)?init(\.\d+)?$`)

// checkInitializers finds variables that would stay zero, because no init function runs.
func (o *object) checkInitializers(kept map[*part]bool) (err error) {
	for _, function := range o.symbols {
		path, name := splitSymbol(function.Name)
		if !function.code || !initializer.MatchString(name) || ofRuntime.MatchString(function.Name) {
			continue
		}
		for _, ref := range o.references(function) {
			if kept[ref.target] && !ref.target.code && strings.HasPrefix(ref.target.Name, path+".") {
				err = errors.Join(err, fmt.Errorf("%s is initialised at run time", ref.target.path()))
			}
		}
	}
	return err
}

// path returns the chain of references from a root to a part.
func (p *part) path() string {
	if p.from == nil {
		return p.Name
	}
	return p.from.path() + " → " + p.Name
}
