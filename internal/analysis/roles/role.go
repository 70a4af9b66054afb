// Package roles says what each tensor is for, from its stack, the phase that made it, and how long it lived.
//
// Roles are given with hindsight, so a gradient is one from the moment that it is made. What has no sure sign is Other.
package roles

// Role is what a tensor is for.
type Role uint8

// The roles. Other is last, so that it is listed last.
const (
	Weights Role = iota
	Gradients
	Optimizer
	Activations
	KVCache
	Workspace
	Temporary
	Other
	Count
)

var names = [Count]string{"weights", "gradients", "optimizer", "activations", "kv_cache", "workspace", "temporary", "other"}

// Key is its name in JSON.
func (r Role) Key() string { return names[r] }

func (r Role) String() string {
	if r == KVCache {
		return "KV cache"
	}
	return names[r]
}

// Use is a role, and the module class or other part that a tensor belongs to, which may be "".
type Use struct {
	Role   Role
	Module string
}

// Parts that aren't classes.
const (
	TheLoss        = "the loss"
	Outputs        = "outputs in float32"
	OutsideModules = "outside modules"
	CuBLAS         = "cuBLAS"
	Buckets        = "DDP's buckets"
	FSDPBuffers    = "FSDP's buffers"
	Rounding       = "the allocator's rounding"
	fromFile       = "loaded from a file"
	BackwardPass   = "the backward pass"
)
