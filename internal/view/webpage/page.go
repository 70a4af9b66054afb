// Package webpage writes a run as one HTML file, which needs nothing else.
//
// Every figure is worked out here or below. The page's scripts only select, group and draw them.
package webpage

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpumem/gpumem/internal/analysis/history"
	"github.com/gpumem/gpumem/internal/analysis/timeline"
	"github.com/gpumem/gpumem/internal/view/words"
)

//go:embed assets/*.js assets/*.css assets/page.html
var assets embed.FS

// Limits keep a long run's page to a few megabytes. More processes and more live buffers still add to it.
var Limits = history.Limits{Spans: 1 << 13, Buffers: 300_000, Marks: 20_000}

// Write returns the page. It opens on the overview if there are several ranks, and otherwise at the report's moment.
// For the allocator's settings it reads a short run's capture again, if the report's Run can be reopened.
func Write(r *words.Report, processes []timeline.Process, outlines ...Outline) []byte {
	script, style := link("main"), asset("theme.css")+asset("page.css")
	// The traced program's words are only ever in the packed data, and the policy lets nothing else run or load.
	return []byte(strings.NewReplacer(
		"{{style hash}}", hash(style), "{{script hash}}", hash(script),
		"{{style}}", style, "{{script}}", script, "{{data}}", pack(documentOf(r, processes, outlines)),
	).Replace(asset("page.html")))
}

// asset ends lines as a browser does before it checks a hash, whatever the checkout did.
func asset(name string) string {
	text, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err) // the names are constants
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// pack gives a line of JSON, and then the tracks' lives.
func pack(d document) string {
	var columns []byte
	for _, t := range d.Tracks {
		t.Lives.At, columns = len(columns), append(columns, t.Lives.columns...)
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_ = json.MarshalWrite(zip, d, jsontext.AllowInvalidUTF8(true)) // it holds only strings, integers and booleans, and a buffer can't fail
	_, _ = zip.Write([]byte{'\n'})
	_, _ = zip.Write(columns)
	_ = zip.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}
