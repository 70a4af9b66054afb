package render

import (
	"fmt"
	"strings"

	"github.com/gpumem/gpumem"
	"github.com/gpumem/gpumem/internal/analysis/report"
	"github.com/gpumem/gpumem/internal/device/account"
	"github.com/gpumem/gpumem/internal/view/words"
)

// Why writes each device's account.
func Why(style Style, snapshot *gpumem.Snapshot, accounts []account.Account, traced report.Traced) []byte {
	p := page{Style: style}
	p.noDevices(snapshot)
	for i, a := range accounts {
		if i > 0 {
			p.linef("")
		}
		if p.deviceHeading(a.Usage) && !a.Partitioned {
			p.parts(a, traced)
		}
		for _, note := range a.Notes {
			p.linef("")
			p.paragraph("  ", note.Message)
		}
		p.suggestAttach(a, traced)
	}
	return p.Bytes()
}

// suggestAttach is for the largest CUDA process that is alive and isn't traced.
func (p *page) suggestAttach(a account.Account, traced report.Traced) {
	for _, share := range a.Shares {
		if _, isTraced := traced.On(a.UUID)[share.PID]; !isTraced && share.StackPoolBytes != nil && share.State == gpumem.ProcessRunning {
			p.linef("")
			p.paragraph("  ", fmt.Sprintf(`To see what a process's memory is, run "gpumem attach %d".`, share.PID))
			return
		}
	}
}

func (p *page) parts(a account.Account, traced report.Traced) {
	part := func(n *int64, label string) { p.row("  "+p.sizeCell(n)+"  ", label) }
	if a.Shared {
		part(a.SystemBytes, "the rest of the system")
	} else {
		part(a.ReservedBytes, "reserved by the driver")
	}
	shown := p.shown(len(a.Shares), foldedRows/2)
	for _, share := range a.Shares[:shown] {
		label := fmt.Sprintf("PID %d, %s: %s", share.PID, share.User, command(share.Process))
		if share.State == gpumem.ProcessExited {
			label = fmt.Sprintf("PID %d, which is dead", share.PID)
		} else if share.User == "" {
			label = fmt.Sprintf("PID %d %s", share.PID, command(share.Process))
		}
		part(share.UsedBytes, label)
		entry := traced.On(a.UUID)[share.PID]
		for _, l := range entry.LinesAgainst(share.UsedBytes) {
			if l.Bytes == nil || *l.Bytes != 0 {
				p.row("  "+p.sizeColumn("")+"  "+p.sizeCell(l.Bytes)+"  ", strings.TrimSuffix(l.Name+": "+words.Detail(entry, l), ": "))
			}
		}
	}
	if rest := a.Processes[shown:]; len(rest) > 0 {
		part(account.Sum(rest), more(len(rest), "process"))
	}
	part(a.UnattributedBytes, "unattributed")
	part(a.FreeBytes, "free")
	p.linef("  %s", p.paint(bold, p.sizeCell(a.TotalBytes)+"  total"))
}

type noteJSON struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// WhyJSON writes each device's account.
func WhyJSON(snapshot *gpumem.Snapshot, accounts []account.Account, traced report.Traced) []byte {
	type shareJSON struct {
		processJSON
		StackPoolBytes *int64            `json:"computed_stack_pool_bytes"`
		Holders        []holderJSON      `json:"holders"`
		Ledger         map[string]*int64 `json:"ledger"`
	}
	type accountJSON struct {
		deviceJSON
		UnattributedBytes *int64      `json:"unattributed_bytes"`
		SystemBytes       *int64      `json:"system_bytes"`
		Processes         []shareJSON `json:"processes"`
		Notes             []noteJSON  `json:"notes"`
	}
	return encode(snapshotDocument(snapshot, each(accounts, func(a account.Account) accountJSON {
		document := accountJSON{
			deviceJSON: deviceDocument(a.Usage), UnattributedBytes: a.UnattributedBytes, SystemBytes: a.SystemBytes,
			Notes: each(a.Notes, func(n account.Note) noteJSON { return noteJSON(n) }),
		}
		if a.ProcessErr == nil && a.Err == nil {
			document.Processes = each(a.Shares, func(s account.Share) shareJSON {
				return shareJSON{processDocument(s.Process), s.StackPoolBytes, each(s.Holders, holderDocument), ledgerDocument(traced.On(a.UUID)[s.PID].LinesAgainst(s.UsedBytes))}
			})
		}
		return document
	})))
}
