// The devices that this process has used.
#include "device.h"
#include <stdio.h>

_Atomic uint64_t devices_met;

static struct {
    char uuid[UUID_TEXT_BYTES];
    bool integrated;
    pool_reader *pools;
} devices[MAX_DEVICES];

void format_uuid(char text[UUID_TEXT_BYTES], const uint8_t id[16]) {
    for (int i = 0; i < 16; i++)
        text += sprintf(text, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", id[i]);
}

void include_device(int device, const char *uuid, bool integrated, pool_reader *pools) {
    memcpy(devices[device].uuid, uuid, UUID_TEXT_BYTES);
    devices[device].integrated = integrated;
    devices[device].pools = pools;
    if (!atomic_fetch_or(&devices_met, 1ull << device))
        watch_exit();
}

const char *device_uuid(int device) { return devices[device].uuid; }

word device_pool_bytes(int device) { return devices[device].pools ? devices[device].pools(device) : 0; }

word free_bytes(int device) {
    word bytes = nvml_free_bytes(device);
    if (bytes != UNKNOWN || device >= MAX_DEVICES || !devices[device].integrated)
        return bytes;
    char text[256] = "";
    read_file("/proc/meminfo", text, sizeof text - 1);
    const char *line = strstr(text, "MemAvailable:");
    return line ? strtoull(line + strlen("MemAvailable:"), NULL, 10) << 10 : UNKNOWN;
}

void devices_forked(void) {
    devices_met = 0;
    meter_forked();
    nvml_forked();
}

THREAD_LOCAL bool made_buffer, refused_once;
