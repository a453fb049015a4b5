package main

import (
	"encoding/xml"
	"regexp"
	"strings"
)

// registry is the part of cl.xml that the generator reads.
type registry struct {
	Types []struct {
		Category string        `xml:"category,attr"`
		Struct   string        `xml:"name,attr"`
		Name     string        `xml:"name"`
		Base     string        `xml:"type"`
		Markup   string        `xml:",innerxml"`
		Members  []declaration `xml:"member"`
	} `xml:"types>type"`
	Enums []struct {
		Name   string `xml:"name,attr"`
		Values []struct {
			Name   string `xml:"name,attr"`
			Value  string `xml:"value,attr"`
			BitPos string `xml:"bitpos,attr"`
		} `xml:"enum"`
	} `xml:"enums"`
	Commands   []command  `xml:"commands>command"`
	Features   []provider `xml:"feature"`
	Extensions []provider `xml:"extensions>extension"`
}

type command struct {
	Proto  declaration   `xml:"proto"`
	Params []declaration `xml:"param"`
}

// provider is a core version or an extension.
type provider struct {
	Name         string `xml:"name,attr"`
	Number       string `xml:"number,attr"`
	Revision     string `xml:"revision,attr"`
	Experimental bool   `xml:"experimental,attr"`
	Requires     []struct {
		Comment  string  `xml:"comment,attr"`
		Commands []named `xml:"command"`
		Enums    []named `xml:"enum"`
	} `xml:"require"`
}

type named struct {
	Name string `xml:"name,attr"`
}

// declaration is a C declaration whose type and name the registry has marked up.
type declaration struct {
	Type   string `xml:"type"`
	Name   string `xml:"name"`
	Len    string `xml:"enum"`
	Markup string `xml:",innerxml"`
}

func parseRegistry(text []byte) (*registry, error) {
	var reg registry
	return &reg, xml.Unmarshal(text, &reg)
}

var tags = regexp.MustCompile(`<[^>]*>`)

func (d declaration) text() string     { return tags.ReplaceAllString(d.Markup, "") }
func (d declaration) isCallback() bool { return strings.Contains(d.Markup, "CL_CALLBACK") }

func (d declaration) pointerDepth() int {
	return strings.Count(d.Markup, "*") + strings.Count(d.Markup, "[]")
}

var plainDeclaration = regexp.MustCompile(`^\s*(?:const )?(\w+)[\s*]*(\w*)`)

// callbackParams parses a callback's parameter list, which the registry leaves as plain C.
func (d declaration) callbackParams() []declaration {
	text := d.text()
	var params []declaration
	for field := range strings.SplitSeq(text[strings.LastIndex(text, "(")+1:], ",") {
		match := plainDeclaration.FindStringSubmatch(field)
		params = append(params, declaration{Type: match[1], Name: match[2], Markup: field})
	}
	return params
}
