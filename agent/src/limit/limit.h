// Holds a job to its lease, for "gpumem run --enforce", and to its share of the host, for "trace --spill".
#pragma once
#include "../device/device.h"

// limit.c

extern bool limiting;
// Returns whether there is a lease to hold the job to.
bool limit_configure(void);
// Counts this process as part of the job.
void limit_join(void);
void limit_forked(void);
// Says that memory may have moved outside an allocation.
void limit_moved(void);

// These take a device that has been included.

// Makes a call that asks for bytes, unless that would take the job past its lease. Returns whether it did.
// For a pool's allocation, spare returns how much the pools could hand out again. It is NULL for any other.
bool limit_forward(call *, int device, word bytes, pool_reader *spare);
// Logs again, where gpumem has attached, the limits that are already known. The log's lock is held.
void describe_limits(void);
word limit_bytes(int device);
word limit_free_bytes(int device);

// host.c

extern bool spilling;
void spill_configure(void);
// The log's lock is held.
void describe_spill(void);
void spill_forked(void);
bool spill_has_room(word bytes);
// Returns whether the job may have that much more of the host's memory, and if so counts it.
bool spill_take(word bytes);
void spill_give_back(word bytes);
// Tells gpumem that the job has begun to spill.
void spill_announce(void);
