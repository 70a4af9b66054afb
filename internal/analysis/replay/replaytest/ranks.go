package replaytest

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/gpumem/gpumem/internal/trace/capture"
	"github.com/gpumem/gpumem/internal/trace/event"
	"github.com/gpumem/gpumem/internal/trace/event/eventtest"
	"github.com/gpumem/gpumem/internal/trace/spool"
)

// RankCapture returns the file of one rank of a job that has eight to a host.
func RankCapture(rank, ranks, status int, r *eventtest.Run) []byte {
	const chunkBytes = 1 << 20
	started := time.Unix(1e9, 0)
	info := capture.Info{Command: []string{"python", "train.py"}, Started: started, Job: &capture.Job{ID: "test", Part: rank, Parts: ranks, StartedNanos: started.UnixNano()}}
	first := event.Next(r.Records, &event.Event{})
	records := slices.Concat(r.Records[:first], event.Append(nil, event.Rank, 0, 0, fmt.Sprint("node", rank/8), uint64(rank), uint64(ranks)), r.Records[first:])
	state := capture.State{Name: "1-1", Head: spool.Head{Committed: int64(len(records)), Launches: int64(r.Launches)}, Ended: true}
	file := bytes.NewBuffer(slices.Concat(capture.Header(), capture.JSONChunk(capture.ChunkInfo, 0, info).Encode(), capture.JSONChunk(capture.ChunkStream, 0, state).Encode()))
	for len(records) > 0 {
		n := event.Whole(records[:min(len(records), chunkBytes)])
		file.Write(capture.Chunk{Kind: capture.ChunkEvents, Payload: records[:n]}.Encode())
		records = records[n:]
	}
	file.Write(capture.JSONChunk(capture.ChunkEnd, 0, capture.End{PID: eventtest.PID, Status: &status, Agent: spool.Status{InCommand: true}}).Encode())
	return file.Bytes()
}
