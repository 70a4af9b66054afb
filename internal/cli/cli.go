// Package cli is the gpumem command: flags in, one rendered result out.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gpumem/gpumem"
	"github.com/gpumem/gpumem/internal/view/render"
)

// Exit statuses.
const (
	exitNo     = 1
	exitUsage  = 2
	exitDriver = 3
)

// exitStatus ends a command whose output has already said why.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// app holds the flags that several commands share.
type app struct {
	options gpumem.Options
	gpus    []string
	json    bool
	exact   bool
	all     bool
	rank    rankFlag
}

// Main runs the command line and returns the exit status.
func Main(args []string, options gpumem.Options) int {
	a := &app{options: options}
	root := a.command()
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	a.say(err.Error())
	if errors.Is(err, gpumem.ErrDriver) {
		return exitDriver
	}
	return exitUsage
}

// Command returns the tree of commands, for what is generated from their help.
func Command() *cobra.Command {
	root := new(app).command()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}

func (a *app) command() *cobra.Command {
	root := a.devicesCommand()
	root.Version = version()
	root.SetVersionTemplate("gpumem {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(misuse)
	root.AddCommand(a.whyCommand(), a.reclaimCommand(), a.fitCommand(),
		a.traceCommand(), a.attachCommand(), a.reportCommand(), a.buffersCommand(), a.diffCommand(), a.demoCommand(),
		a.runCommand(), a.queueCommand(), a.topCommand())
	return root
}

// release is set by the linker, in scripts/dist.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) outputFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "write JSON")
	cmd.Flags().BoolVar(&a.exact, "bytes", false, "write sizes as exact byte counts")
}

func (a *app) allFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.all, "all", "a", false, "don't fold long lists on a terminal")
}

// completeWith makes a shell offer these values for a flag, and not files.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// say writes a message to standard error.
func (a *app) say(message string) {
	style := a.style(os.Stderr)
	if !isTerminal(os.Stderr) {
		style.Width = unwrapped // one line is easier to find in a log
	}
	_, _ = os.Stderr.Write(render.Message(style, "gpumem: ", message))
}

// emit writes a result to standard output, then returns how the command ends.
func emit(result []byte, ending error) error {
	if _, err := os.Stdout.Write(result); err != nil {
		return err
	}
	return ending
}
