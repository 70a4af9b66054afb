// Package ranks tests jobs of several ranks on the fake driver, under real MPICH and Slurm, and with torchrun's variables.
package ranks
