package clc

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"modernc.org/cc/v4"
)

// outline writes a parsed source again, with only what C's rules of types can judge: the types, the heads of the kernels,
// the constants that are made of literals, and the macros. Bodies and other initialisers use OpenCL's vectors and built-ins.
// The packings are the source's #pragma pack lines, which are not in the tree.
func outline(tree *cc.AST, packings [][]cc.Token) string {
	w := &writer{known: map[string]bool{}}
	for unit := tree.TranslationUnit; unit != nil; unit = unit.TranslationUnit {
		switch d := unit.ExternalDeclaration; {
		case d.Declaration != nil:
			end := d.Declaration.Token.Position()
			for ; len(packings) > 0 && end.Filename != preludeFile && packings[0][0].Position().Offset < end.Offset; packings = packings[1:] {
				w.directive("pragma", packings[0])
			}
			w.declaration(d.Declaration)
		case d.FunctionDefinition != nil:
			f := d.FunctionDefinition
			if head := tokensOf(f.DeclarationSpecifiers, f.Declarator); mentions(head, tagPrefix+"kernel") {
				w.tokens(head)
				w.WriteString("{}")
			}
		}
	}
	macros := slices.SortedFunc(maps.Values(tree.Macros), func(a, b *cc.Macro) int {
		return strings.Compare(fmt.Sprintf("%s %9d", a.Position().Filename, a.Position().Offset), fmt.Sprintf("%s %9d", b.Position().Filename, b.Position().Offset))
	})
	for _, m := range macros {
		w.macro(m)
	}
	return w.String() + "\n"
}

type writer struct {
	strings.Builder
	at    Place
	known map[string]bool // the names of types and constants so far
}

// tokensOf returns tokens in the order of the source.
func tokensOf(nodes ...cc.Node) (all []cc.Token) {
	for _, n := range nodes {
		all = append(all, cc.NodeTokens(n)...)
	}
	return all
}

func mentions(tokens []cc.Token, word string) bool {
	return slices.ContainsFunc(tokens, func(t cc.Token) bool { return t.SrcStr() == word })
}

func (w *writer) moveTo(p Place) {
	w.at = p
	fmt.Fprintf(&w.Builder, "\n#line %d \"%s\"\n", max(p.Line, 1), p.File)
}

func (w *writer) tokens(tokens []cc.Token) {
	for _, t := range tokens {
		if p := placeOf(t); p != w.at {
			w.moveTo(p)
		}
		w.WriteString(t.SrcStr() + " ")
	}
}

func (w *writer) declaration(d *cc.Declaration) {
	all := tokensOf(d)
	isVariable := d.InitDeclaratorList != nil && !mentions(all, "typedef")
	if !isVariable || w.isPlainConstant(d) {
		for _, t := range all {
			w.known[t.SrcStr()] = true
		}
		w.tokens(all)
	} else if specifiers := tokensOf(d.DeclarationSpecifiers); mentions(specifiers, "{") { // it defines a type on the way
		w.tokens(specifiers)
		w.WriteString(";")
	}
}

func (w *writer) isPlainConstant(d *cc.Declaration) bool {
	if d.Position().Filename == preludeFile && mentions(tokensOf(d), "__predefined_declarator") {
		return true
	}
	for list := d.InitDeclaratorList; list != nil; list = list.InitDeclaratorList {
		if list.InitDeclarator.Initializer == nil || len(tokensOf(list.InitDeclarator.Declarator)) > 1 {
			return false
		}
		for _, t := range tokensOf(list.InitDeclarator.Initializer) {
			if text := t.SrcStr(); text == "," || text == "{" || text == "." || t.Ch == rune(cc.IDENTIFIER) && !w.known[text] {
				return false
			}
		}
	}
	return !slices.ContainsFunc(tokensOf(d.DeclarationSpecifiers), func(t cc.Token) bool { return t.Ch == rune(cc.TYPENAME) && isOpenCLsOwn(t.SrcStr()) })
}

func (w *writer) macro(m *cc.Macro) {
	name := m.Name.SrcStr()
	if !m.IsConst || m.VarArg >= 0 && m.IsFnLike || strings.HasPrefix(name, "__") && m.Position().Filename != preludeFile || m.Position().Filename == "" {
		return
	}
	w.moveTo(placeOf(m))
	if m.IsFnLike {
		var names []string
		for _, p := range m.Params {
			names = append(names, p.SrcStr())
		}
		name += "(" + strings.Join(names, ",") + ")"
	}
	w.directive("define "+name, m.ReplacementList())
}

func (w *writer) directive(head string, tokens []cc.Token) {
	if !strings.HasSuffix(w.String(), "\n") {
		w.WriteString("\n")
	}
	w.WriteString("#" + head)
	for _, t := range tokens {
		w.WriteString(" " + strings.TrimSpace(t.SrcStr()))
	}
	w.WriteString("\n")
	w.at = Place{}
}
