// A fake libvulkan.so.1. A device is 1 + its line's position. "pci=0" takes its address away, and "budget"
// overrides the budget of its large heap.
#include "api.h"
#include <vulkan/vulkan_core.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static line device_at(VkPhysicalDevice handle) { return nth_line("vulkan", (long)handle - 1); }

static void *find(void *head, VkStructureType type) {
    VkBaseOutStructure *at = head;
    while (at && at->sType != type)
        at = at->pNext;
    return at;
}

VkResult vkCreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                          VkInstance *out) {
    on_start("vulkan");
    int usable = count_of("vulkan") && info->pApplicationInfo->apiVersion >= VK_API_VERSION_1_1;
    return usable ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER;
}

VkResult vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *out) {
    *count = count_of("vulkan");
    for (long i = 0; i < *count; i++)
        out[i] = (VkPhysicalDevice)(i + 1);
    return VK_SUCCESS;
}

VkResult vkEnumerateDeviceExtensionProperties(VkPhysicalDevice handle, const char *layer, uint32_t *count,
                                              VkExtensionProperties *out) {
    static const VkExtensionProperties all[] = {{VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1},
                                                {VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, 2}};
    *count = 1 + number(device_at(handle), "pci", 1);
    if (out)
        memcpy(out, all, *count * sizeof *all);
    return VK_SUCCESS;
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice handle, VkPhysicalDeviceProperties2 *out) {
    out->properties = (VkPhysicalDeviceProperties){.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                                                   .deviceName = "A Vulkan GPU",
                                                   .limits.maxComputeSharedMemorySize = 49152};
    VkPhysicalDeviceIDProperties *id = find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    uuid_of(device_at(handle), id->deviceUUID);
    VkPhysicalDevicePCIBusInfoPropertiesEXT *pci =
        find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
    if (pci)
        *pci = (VkPhysicalDevicePCIBusInfoPropertiesEXT){pci->sType, pci->pNext, 0, bus_of(device_at(handle)),
                                                         0,          0};
}

void vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties2 *out) {
    line d = device_at(handle);
    out->memoryProperties = (VkPhysicalDeviceMemoryProperties){
        .memoryHeapCount = 3,
        .memoryHeaps = {{512 * 1024 * MIB, 0},
                        {total_of(gpu_of(d)), VK_MEMORY_HEAP_DEVICE_LOCAL_BIT},
                        {total_of(gpu_of(d)) / 256, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget =
        find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    static int asked;
    if (asked++ && has_fault("vulkan", "late"))
        abort();
    budget->heapUsage[1] = number(d, "usage", 0);
    budget->heapBudget[1] = number(d, "budget", free_of(d) + budget->heapUsage[1]);
}
