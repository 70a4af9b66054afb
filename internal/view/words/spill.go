package words

import (
	"strings"
	"time"

	"github.com/gpumem/gpumem/internal/analysis/findings"
	"github.com/gpumem/gpumem/internal/analysis/roles"
	"github.com/gpumem/gpumem/internal/sys/size"
)

func (t *Text) spilled(e *findings.Spilled) {
	t.head("ran out of memory, and spilled up to %s to the host, for %v of its %v", size.Format(e.PeakBytes), e.Over.Round(time.Millisecond), e.Whole)
	if e.NeedBytes != nil {
		t.add("On a card it needs %s%s.", map[bool]string{true: "at least "}[e.AtLeast], size.Format(size.Ceil(*e.NeedBytes)))
	}
	var parts []string
	for _, role := range e.Roles.Largest() {
		if bytes := e.Roles.Bytes[role]; bytes > e.TensorBytes/100 {
			parts = append(parts, role.String()+" "+size.Format(bytes))
		}
	}
	if e.Roles.Bytes[roles.Other] < e.TensorBytes && len(parts) > 0 {
		t.add("Its tensors peaked at %s: %s.", size.Format(e.TensorBytes), strings.Join(parts, ", "))
	}
}

// spillAdvice is for a failure that a process didn't get past.
func (t *Text) spillAdvice(e *findings.OutOfMemory) {
	switch {
	case e.Outcome != findings.Died || !e.Spillable():
	case e.SpillLimitBytes > 0:
		t.add("The %s that --spill allowed didn't cover it, or the host refused. --spill=SIZE allows more.", size.Format(e.SpillLimitBytes))
	case e.Cause != findings.CauseSize:
		t.add(`"gpumem trace --spill" lets it go on in host memory, slowly, and shows all that it needs.`)
	}
}
