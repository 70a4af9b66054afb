package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem"
	"github.com/gpumem/gpumem/internal/device/arch"
	"github.com/gpumem/gpumem/internal/fit/runs"
	"github.com/gpumem/gpumem/internal/sys/size"
	"github.com/gpumem/gpumem/kernel"
)

// target returns the GPU that the flags name, or else the live one, or else none. otherwise names the flags
// for a card that isn't in the table.
func (f *fitCommand) target(cmd *cobra.Command, otherwise string) (target kernel.Target, err error) {
	given := cmd.Flags().Changed
	switch {
	case given("sms") && f.sms < 1:
		return target, fmt.Errorf("--sms must be at least 1, not %d", f.sms)
	case given("gpu"):
		if profile, found := runs.LookupProfile(f.gpu); found {
			target = profile
			break
		}
		target, err = kernel.LookupGPU(f.gpu)
		if err != nil {
			if index, notNumber := strconv.Atoi(f.gpu); notNumber == nil && index >= 0 && index < 100 {
				return target, fmt.Errorf("--gpu takes a card's name. For this machine's GPU %d, write -i %[1]d", index)
			}
			return target, fmt.Errorf("%w. See --list-gpus, or describe the card with %s", err, otherwise)
		}
	case given("arch"):
		var ok bool
		target.Capability, ok = arch.Parse(f.arch)
		if !ok {
			return target, fmt.Errorf("%q isn't an architecture: write one like sm_86 or 8.6", f.arch)
		}
	default:
		target, _, err = f.liveTarget(cmd)
	}
	if given("sms") && err == nil {
		if target.Capability == 0 {
			return target, errors.New("--sms needs --arch or --gpu")
		}
		target.SMs = f.sms
	}
	return target, err
}

func (f *fitCommand) liveTarget(cmd *cobra.Command) (target kernel.Target, id string, err error) {
	monitor, snapshot, err := f.look(cmd.Context(), f.gpus...)
	if err != nil {
		return target, "", err
	}
	usable := slices.DeleteFunc(slices.Clone(snapshot.Devices), func(d gpumem.Usage) bool {
		return d.Partitioned || d.Err != nil || len(f.gpus) == 0 && d.CUDAVisible != nil && !*d.CUDAVisible
	})
	if len(usable) == 0 {
		return target, "", snapshot.Err()
	}
	if len(usable) > 1 && len(f.gpus) > 0 {
		return target, "", fmt.Errorf("-i selects %d devices, and fit judges by one", len(usable))
	}
	d := usable[0]
	processors, err := monitor.Processors(cmd.Context(), d.Device)
	if err != nil {
		f.say(fmt.Sprintf("can't judge by %v", err))
		return target, "", nil
	}
	computing := slices.ContainsFunc(d.Processes, func(p gpumem.Process) bool { return p.Compute })
	f.facts.MayPage = d.MayPage
	f.facts.Taken = !f.free.Given() && (d.ComputeMode == gpumem.ComputeProhibited || d.ComputeMode == gpumem.ComputeExclusive && computing)
	return kernel.Target{
		Name: fmt.Sprintf("GPU %s, %s", d.ID(), d.Name), Capability: processors.Major*10 + processors.Minor, SMs: processors.Count,
		FreeBeforeContextBytes: d.AvailableBytes(), TotalBytes: d.TotalBytes,
	}, d.ID(), nil
}

func (f *fitCommand) applySizes(target *kernel.Target) error {
	var errs [3]error
	target.FreeBytes, errs[0] = bytesOf("--free", f.free, target.TotalBytes)
	target.StackLimitBytes, errs[1] = bytesOf("--stack-limit", f.stackLimit, nil)
	f.facts.MaxLaunchBytes, errs[2] = bytesOf("--max-launch", f.maxLaunch, target.TotalBytes)
	if f.maxLaunch.Given() && target.SMs == 0 {
		return errors.New("--max-launch needs a GPU to judge by: name one with --gpu, or with --arch and --sms")
	}
	return errors.Join(errs[:]...)
}

// bytesOf returns a size flag's value, or nil if it wasn't given. A percentage is of total.
func bytesOf(flag string, amount size.Amount, total *int64) (*int64, error) {
	if !amount.Given() {
		return nil, nil
	}
	n, err := amount.Of(total)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return &n, nil
}
