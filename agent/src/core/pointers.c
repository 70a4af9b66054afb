// Finds pointers that a running program has already been given, by their values.
//
// The CUDA runtime and NVIDIA's libraries keep theirs in static tables. One that is on the heap is missed.
#include "module.h"
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const redirection *all;
    size_t count;
    word lowest, highest;
    const char *maps;
    size_t wanted, seen; // modules, by their positions in the loader's list
} search;

static void search_page(const search *s, word *at, const word *end) {
    for (; at < end; at++) {
        word value = __atomic_load_n(at, __ATOMIC_RELAXED);
        for (size_t i = 0; value >= s->lowest && value <= s->highest && i < s->count; i++)
            if (value == s->all[i].from) {
                __atomic_compare_exchange_n(at, &value, s->all[i].to, false, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED);
                break;
            }
    }
}

// Pages that were never touched are left so, since a program's static arrays may take gigabytes.
static void search_range(const search *s, word start, word end) {
    unsigned char resident[1024];
    const word page_bytes = getpagesize(), most = sizeof resident * page_bytes;
    for (word first = start & -page_bytes; first < end; first += most) {
        word bytes = end - first < most ? end - first : most;
        if (mincore((void *)first, bytes, resident) != 0)
            return;
        for (word page = first; page < first + bytes; page += page_bytes)
            if (resident[(page - first) / page_bytes] & 1)
                search_page(s, (word *)(page > start ? page : start),
                            (word *)(page + page_bytes < end ? page + page_bytes : end));
    }
}

// The program may have protected some of a segment, so this goes by the kernel's list.
static void search_segment(const search *s, word start, word end) {
    for (const char *line = s->maps, *next; (next = strchr(line, '\n')); line = next + 1) {
        char *at;
        word from = strtoull(line, &at, 16), to = strtoull(at + 1, &at, 16);
        if (from < end && to > start && strncmp(at, " rw-p", 5) == 0)
            search_range(s, from > start ? from : start, to < end ? to : end);
    }
}

static bool holds(const module *m, word address) { return address >= m->start && address < m->end; }

static int search_module(struct dl_phdr_info *info, size_t size, void *argument) {
    (void)size;
    search *s = argument;
    if (s->seen++ < s->wanted)
        return 0;
    module m;
    if (!module_read(&m, info) || holds(&m, s->all->from) || holds(&m, s->all->to))
        return 1;
    for (const Elf64_Phdr *p = m.headers; p < m.headers + m.header_count; p++)
        if (p->p_type == PT_LOAD && p->p_flags & PF_W) {
            word start = m.bias + p->p_vaddr;
            search_segment(s, (start + 7) & -8, (start + p->p_memsz) & -8);
        }
    return 1;
}

void redirect_pointers(const redirection *all, size_t count) {
    enum { MAPS_BYTES = 32 << 20 };
    char *maps = count > 0 ? map_memory(MAPS_BYTES) : NULL;
    if (!maps)
        return;
    read_file("/proc/self/maps", maps, MAPS_BYTES - 1);
    search s = {all, count, UNKNOWN, 0, maps, 0, 0};
    for (size_t i = 0; i < count; i++) {
        s.lowest = all[i].from < s.lowest ? all[i].from : s.lowest;
        s.highest = all[i].from > s.highest ? all[i].from : s.highest;
    }
    // The loader's lock is let go after each module, so that nothing waits long for it.
    while (each_module(search_module, &s))
        s.wanted++, s.seen = 0;
    munmap(maps, MAPS_BYTES);
}
