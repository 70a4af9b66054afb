// Package attach tests "gpumem attach" and the Python package on the fake driver. It attaches only to processes that it starts.
package attach
