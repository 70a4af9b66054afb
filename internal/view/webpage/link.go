package webpage

import (
	"fmt"
	"regexp"
	"strings"
)

// link joins a module and those that it imports into one script, because an inline script can import nothing.
// Each keeps a scope of its own. They must have no cycle, import only {names} and export only consts and functions.
func link(entry string) string {
	imports := regexp.MustCompile(`(?m)^import (\{[^}]*\}) from '\./(\w+)\.js';$`)
	exports := regexp.MustCompile(`(?m)^export ((?:const|function) (\w+))`)
	var script strings.Builder
	seen := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		source := asset(name + ".js")
		for _, imported := range imports.FindAllStringSubmatch(source, -1) {
			add(imported[2])
		}
		var names []string
		for _, exported := range exports.FindAllStringSubmatch(source, -1) {
			names = append(names, exported[2])
		}
		body := exports.ReplaceAllString(imports.ReplaceAllString(source, "const $1 = ${2}Module;"), "$1")
		fmt.Fprintf(&script, "const %sModule = await (async () => {\n%sreturn {%s};\n})();\n", name, body, strings.Join(names, ", "))
	}
	add(entry)
	return script.String()
}
