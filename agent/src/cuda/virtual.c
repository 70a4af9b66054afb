// Virtual memory management. Memory goes when its last handle and its last mapping do.
#include "driver.h"

static void record_created(const call *c) {
    const struct placement *where = (void *)c->arg[2];
    if (where->location == LOCATION_DEVICE)
        log_alloc(c, output(c, 0) | HANDLE_BIT, c->arg[1], KIND_VIRTUAL, where->device);
    else
        log_alloc(c, output(c, 0) | HANDLE_BIT, c->arg[1], KIND_PINNED, current_device());
}

// The size shows only when it is mapped.
static void record_imported(const call *c) {
    log_alloc(c, output(c, 0) | HANDLE_BIT, 0, KIND_IMPORTED, current_device());
}
static void record_retained(const call *c) {
    spill_referred(output(c, 0) | HANDLE_BIT, 1, 0);
    LOG(RETAIN, 0, .id = output(c, 0) | HANDLE_BIT);
}
static void record_mapped(const call *c) {
    spill_referred(c->arg[3] | HANDLE_BIT, 1, c->arg[0]);
    LOG(MAP, 0, .address = c->arg[0], .bytes = c->arg[1], .id = c->arg[3] | HANDLE_BIT);
}

void on_virtual_create(call *c) {
    const struct placement *where = (void *)c->arg[2];
    allocate(c, where && where->location == LOCATION_DEVICE ? where->device : NO_DEVICE, c->arg[1],
             record_created);
}

void on_virtual_import(call *c) { allocate(c, NO_DEVICE, UNKNOWN, record_imported); }
void on_virtual_retain(call *c) { allocate(c, NO_DEVICE, UNKNOWN, record_retained); }

void on_virtual_release(call *c) {
    spill_referred(c->arg[0] | HANDLE_BIT, -1, 0);
    release(c, c->arg[0] | HANDLE_BIT);
}

void on_map(call *c) { allocate(c, NO_DEVICE, UNKNOWN, record_mapped); }

// The program owns the address range, so nobody can reuse it before this is logged.
static void record_unmapped(const call *c) {
    spill_unmapped(c->arg[0], c->arg[1]);
    LOG(UNMAP, 0, .address = c->arg[0], .bytes = c->arg[1], .launches = launches_so_far());
}

void on_unmap(call *c) {
    meter_read_if_due(AT_FREE);
    allocate(c, NO_DEVICE, UNKNOWN, record_unmapped);
    meter_changed(0);
}
