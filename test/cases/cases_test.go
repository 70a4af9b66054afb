package cases_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/iterations"
	"github.com/gpumem/gpumem/internal/analysis/replay"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/testrig"
	"github.com/gpumem/gpumem/internal/view/render"
	"github.com/gpumem/gpumem/internal/view/words"
	"github.com/gpumem/gpumem/test/cases"
)

func open(t *testing.T, name, at string) (*words.Report, error) {
	t.Helper()
	run, err := replay.Open("testdata/captures/"+name+".capture", replay.WatchFor(at))
	testrig.Must(t, err)
	r, err := report.New(run, at)
	if err != nil {
		return nil, err
	}
	return words.Describe(r), nil
}

func reportAt(t *testing.T, name, at string) *words.Report {
	t.Helper()
	r, err := open(t, name, at)
	testrig.Must(t, err)
	return r
}

func decoded(t *testing.T, name, at string) cases.Report {
	var document bytes.Buffer
	testrig.Must(t, render.ReportJSON(&document, reportAt(t, name, at), false))
	return cases.Decode(t, document.Bytes())
}

func check(t *testing.T, c cases.Case, name string) {
	printed := testrig.Read(t, "testdata/captures/"+name+".json")
	c.CheckRoles(t, printed, func(at string) cases.Report { return decoded(t, name, at) })
	c.Check(t, decoded(t, name, replay.AtPeak), printed)
}

func TestRealJobsGetTheRightAnswers(t *testing.T) {
	for _, c := range append(cases.All, cases.CrowdedOut) {
		t.Run(c.Name, func(t *testing.T) { check(t, c, c.Name) })
	}
}

func TestLeaksInJAXAndCuPy(t *testing.T) {
	for _, c := range cases.Arrays {
		t.Run(c.Name, func(t *testing.T) { c.CheckFindings(t, decoded(t, c.Name, replay.AtPeak)) })
	}
}

func TestALeakThatFillsJAXsPoolIsTheCause(t *testing.T) {
	found := decoded(t, "jax-full", replay.AtPeak).Findings
	if len(found) != 2 || found[0].Cause != "tensors" || !strings.HasPrefix(found[0].Remedies[0].Change, "Stop keeping the arrays") || found[1].Kind != "growth" {
		t.Errorf("%+v", found)
	}
}

func TestSavingsAreEstimatedWell(t *testing.T) {
	for _, s := range cases.Savings {
		var peaks map[string]int64
		testrig.Must(t, json.Unmarshal(testrig.Read(t, "testdata/captures/savings_"+s.Name+".json"), &peaks))
		s.Check(t, decoded(t, "savings_"+s.Name, replay.AtPeak), peaks)
	}
}

func TestALibrarysOwnBuffersAreNotTheUsersToFree(t *testing.T) {
	for _, r := range decoded(t, "savings_generation", replay.AtPeak).Findings[0].Remedies {
		if strings.Contains(r.Change, "Free the buffers") {
			t.Errorf("for cuBLAS's: %s", r.Change)
		}
	}
}

// The first release recorded no leases, pools or state of autograd's.
func TestTheFirstReleasesCapturesGetThemToo(t *testing.T) {
	paths, _ := filepath.Glob("testdata/captures/version1/*.capture")
	if len(paths) == 0 {
		t.Fatal("there are no captures")
	}
	for _, path := range paths {
		c := cases.Named(strings.TrimSuffix(filepath.Base(path), ".capture"))
		c.Holder, c.Findings = "", append([]cases.Finding{}, c.Findings[:min(len(c.Findings), 1)]...)
		if c.Enforce {
			c.Findings[0].Message = "a pool or a lease has its own limit"
		}
		t.Run(c.Name, func(t *testing.T) { check(t, c, "version1/"+c.Name) })
	}
}

func TestStepsAndPhasesAreMoments(t *testing.T) {
	const logits = 2 * 512 * 50257 * 4
	tensors := func(at string) int64 { return reportAt(t, "gpt2_keeps_logits", at).Entries[0].Tensors.LiveBytes }
	for _, phase := range []string{"step", "forward", "backward", "optimizer"} {
		if grown := tensors(phase+"#7") - tensors(phase+"#4"); !cases.Near(grown, 3*logits, 1) {
			t.Errorf("from step 4 to step 7, %s grew by %d", phase, grown)
		}
	}
	if tensors("step") != tensors(replay.AtTensors) || tensors("loading") >= tensors("forward#1") || tensors("optimizer#5") == tensors("backward#5") {
		t.Error("the phases aren't told apart")
	}
	for _, at := range []string{"step#11", iterations.Generation.String()} {
		if _, err := open(t, "gpt2_keeps_logits", at); err == nil || !strings.Contains(err.Error(), "ran 10 times") {
			t.Errorf("at %s: %v", at, err)
		}
	}
	if _, err := open(t, "accumulating_vit", "step#7"); err == nil {
		t.Error("passes were counted as steps")
	}
	for name, at := range map[string]string{"accumulating_vit": "backward#6", "lora": "evaluation", "convnet": "evaluation#3", "full_cache": "generation#50"} {
		reportAt(t, name, at)
	}
}

func TestCacheIsNotBlamedOnTheLineThatFirstUsedIt(t *testing.T) {
	r := reportAt(t, "deleted_model", replay.AtExit)
	e := r.Entries[0]
	for _, view := range []string{string(render.Buffers(render.Style{Width: 80}, r)), string(render.BuffersJSON(r)), words.Detail(e, e.Lines[0])} {
		if strings.Contains(view, "inference.py") || !strings.Contains(view, "cache") {
			t.Errorf("got %.500s", view)
		}
	}
}

func TestEachStackHasItsOwnTotal(t *testing.T) {
	e := reportAt(t, "large_batch", replay.AtOOM).Entries[0]
	site, sum := e.Tensors.Sites[0], int64(0)
	stacks := e.Buffers.Where(replay.Buffer.IsTensor).ByStack()[site.Site]
	for _, s := range stacks {
		sum += s.Bytes
	}
	var text bytes.Buffer
	testrig.Must(t, render.Report(&text, render.Style{Width: 80}, reportAt(t, "large_batch", replay.AtOOM), true))
	if sum != site.Bytes || len(stacks) < 20 || !strings.Contains(text.String(), "from stack 20 of") {
		t.Errorf("%d stacks have %d of %d bytes", len(stacks), sum, site.Bytes)
	}
}

func TestOnlyItsOwnNameMakesWasteFailAGate(t *testing.T) {
	r := reportAt(t, "cyclic", replay.AtPeak).Report
	for want, gates := range []report.Gates{{FailOnAny: true}, {FailOnAny: true, FailOn: []findings.Kind{findings.KindWaste}}} {
		if breaches, err := gates.Breaches(r); err != nil || len(breaches) != want {
			t.Errorf("%+v: %+v, %v", gates, breaches, err)
		}
	}
}
