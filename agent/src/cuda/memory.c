// Buffers. A free is logged before the real call and an allocation after it, so that an address which another
// thread reuses at once is never seen live twice.
#include "driver.h"

void log_alloc(const call *c, word id, word bytes, enum kind kind, int device) {
    meet_device(device);
    made_buffer = true;
    uint32_t stack = stack_here();
    LOG(ALLOC, stack, .id = id, .bytes = bytes, .kind = kind, .device = device, .context = current_context(),
        .launches = launches_so_far(), .front_bytes = c->back_bytes ? c->front_bytes : UNKNOWN,
        .back_bytes = c->back_bytes ? c->back_bytes : UNKNOWN);
    if (c->back_bytes)
        guard_adopt(c, id, bytes, device, stack);
    meter_changed(bytes);
}

bool forward_within_limit(call *c, int device, word bytes) {
    if (!limiting || nvml_is_stopped())
        return forward(c);
    device = device == CURRENT_DEVICE ? current_device() : device;
    if (!meet_device(device))
        return forward(c);
    if (!limit_forward(c, device, bytes, c->hook->handle == on_alloc_async ? pool_spare_bytes : NULL))
        c->result = ERROR_OUT_OF_MEMORY;
    return c->result == 0;
}

bool allocate(call *c, int device, word bytes, void (*record)(const call *)) {
    bool with_zones = guarding && guard_prepare(c, bytes);
    bool may_spill = spilling && device != NO_DEVICE && can_spill(c);
    moving_begin();
    // A buffer that fits only without zones goes without.
    if (may_spill && would_fill_card(c, device, bytes))
        c->result = ERROR_OUT_OF_MEMORY;
    else if ((with_zones && forward_padded(c, device, bytes)) || forward_within_limit(c, device, bytes))
        record(c);
    if (may_spill)
        spill(c, bytes);
    moving_end();
    if (c->result != 0)
        log_failed_call(c, bytes);
    return c->result == 0;
}

bool release(call *c, word id) {
    meter_read_if_due(AT_FREE); // this may be the peak
    word bytes = attached && c->hook->handle == on_device_free ? charged_bytes(id) : UNKNOWN;
    moving_begin();
    LOG(FREE, 0, .id = id, .launches = launches_so_far(), .bytes = bytes);
    if (!forward(c))
        LOG(FREE_FAILED, 0, .id = id);
    moving_end();
    meter_changed(0);
    if (c->result != 0)
        log_failed_call(c, UNKNOWN);
    return c->result == 0;
}

static void record_linear(const call *c) {
    word bytes = details_of(c)->kind == KIND_PITCHED ? output(c, 1) * c->arg[3] : c->arg[1];
    log_alloc(c, output(c, 0), bytes, details_of(c)->kind, current_device());
}

void on_alloc(call *c) {
    enum kind kind = details_of(c)->kind;
    allocate(c, kind == KIND_LINEAR || kind == KIND_PITCHED ? CURRENT_DEVICE : NO_DEVICE,
             kind == KIND_PITCHED ? c->arg[2] * c->arg[3] : c->arg[1], record_linear);
}

static void record_registered(const call *c) {
    log_alloc(c, c->arg[0], c->arg[1], KIND_PINNED, current_device());
}

void on_host_register(call *c) { allocate(c, NO_DEVICE, c->arg[1], record_registered); }

void on_free(call *c) {
    if (c->arg[details_of(c)->address_at])
        release(c, c->arg[details_of(c)->address_at]);
    else
        forward(c);
}

void on_device_free(call *c) {
    if (!c->arg[0])
        forward(c); // cudaFree(0) is how programs start the runtime
    else if (spilling && free_if_spilled(c))
        return;
    else if (guarding)
        guard_free(c);
    else
        release(c, c->arg[0]);
}

static void record_import(const call *c) {
    word base, bytes = 0;
    DRIVER(cuMemGetAddressRange_v2, (word)&base, (word)&bytes, output(c, 0));
    log_alloc(c, output(c, 0), bytes, KIND_IMPORTED, current_device());
}

void on_import(call *c) { allocate(c, NO_DEVICE, UNKNOWN, record_import); }

static void lower(word *figure, word most) {
    if (figure && *figure > most)
        *figure = most;
}

// Under a limit, the lease is given as the device's size.
void on_memory_info(call *c) {
    meter_read_if_due(AT_PAUSE);
    int device = forward(c) && limiting ? current_device() : NO_DEVICE;
    if (meet_device(device)) {
        lower((word *)c->arg[0], limit_free_bytes(device));
        lower((word *)c->arg[1], limit_bytes(device));
    }
}

void on_total_memory(call *c) {
    if (forward(c) && limiting && meet_device(c->arg[1]))
        lower((word *)c->arg[0], limit_bytes(c->arg[1]));
}
