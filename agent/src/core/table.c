// An open-addressed map.
#include "core.h"
#include <sys/mman.h>

void *map_memory(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static inline word *slot_for(const table *t, word key) {
    size_t i = mix(0, key) & (t->capacity - 1);
    while (t->slots[i][0] != 0 && t->slots[i][0] != key)
        i = (i + 1) & (t->capacity - 1);
    return t->slots[i];
}

word table_get(const table *t, word key) { return t->slots ? slot_for(t, key)[1] : 0; }

static bool grow(table *t) {
    table larger = {NULL, t->capacity ? 2 * t->capacity : 1024, t->used};
    larger.slots = map_memory(larger.capacity * sizeof *t->slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < t->capacity; i++)
        if (t->slots[i][0])
            memcpy(slot_for(&larger, t->slots[i][0]), t->slots[i], sizeof *t->slots);
    if (t->slots)
        munmap(t->slots, t->capacity * sizeof *t->slots);
    *t = larger;
    return true;
}

bool table_put(table *t, word key, word value) {
    if (2 * t->used >= t->capacity && !grow(t))
        return false;
    word *slot = slot_for(t, key);
    t->used += slot[0] == 0;
    slot[0] = key, slot[1] = value;
    return true;
}

void table_clear(table *t) {
    table old = *t;
    *t = (table){0};
    if (old.slots)
        munmap(old.slots, old.capacity * sizeof *old.slots);
}

// The entries that follow are placed afresh, so that no search stops at the gap.
void table_remove(table *t, word key) {
    word *slot = t->slots ? slot_for(t, key) : NULL;
    if (!slot || !slot[0])
        return;
    slot[0] = slot[1] = 0;
    t->used--;
    size_t mask = t->capacity - 1;
    for (size_t i = ((slot - *t->slots) / 2 + 1) & mask; t->slots[i][0]; i = (i + 1) & mask) {
        word entry[2] = {t->slots[i][0], t->slots[i][1]};
        t->slots[i][0] = t->slots[i][1] = 0;
        memcpy(slot_for(t, entry[0]), entry, sizeof entry);
    }
}
