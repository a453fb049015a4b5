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
	// harmless is all that freestanding code may use of the runtime: leaves that need no set-up,
	// and flags that choose the safe way while they are zero.
	harmless = regexp.MustCompile(`^(runtime\.(memmove|memclrNoHeapPointers|memequal|cmpstring|writeBarrier|zerobase|gcbits\.\*|memmoveBits|arm64HasATOMICS|arm64UseAlignedLoads)` +
		`|memeqbody|cmpbody|block_size|internal/cpu\.(X86|ARM64)|internal/runtime/syscall/linux\.Syscall6)(\.abi0)?$`)
	// trapped is what is only reached by a panic, a stack that grows, or a collector that runs.
	trapped = regexp.MustCompile(`^(runtime\.)?(morestack(_noctxt)?|panic(Bounds|divide|shift|unsafe\w+|SliceConvert)|gcWriteBarrier\d?|wbMove|wbZero)(\.abi0)?$`)
	// typeInformation is only ever passed to functions that are trapped or forbidden.
	typeInformation = regexp.MustCompile(`^(type|typerel)[:.]`)
	ofRuntime       = regexp.MustCompile(`^(runtime[./]|internal/|reflect\.|sync\.|go:itab)`)
)

// reach returns all that the roots lead to, or every reason why that is not freestanding.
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
			case seen[target] || trapped.MatchString(target.Name) || typeInformation.MatchString(target.Name):
			case ofRuntime.MatchString(target.Name) && !harmless.MatchString(target.Name) || target.Section == elf.SHN_UNDEF:
				errs = append(errs, fmt.Errorf("%s needs %s", kept[i].path(), target.Name))
			default:
				kept, seen[target], target.from = append(kept, target), true, kept[i]
			}
		}
	}
	return kept, errors.Join(append(errs, o.checkInitializers(seen))...)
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

// path tells how a root leads to a part.
func (p *part) path() string {
	if p.from == nil {
		return p.Name
	}
	return p.from.path() + " → " + p.Name
}
