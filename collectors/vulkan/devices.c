#include "collectors/vulkan/devices.h"

#include "collectors/vulkan/command_buffers.h"
#include "collectors/vulkan/kernels.h"
#include "collectors/vulkan/pending.h"
#include "report/core/base/hash.h"
#include "shim/base/loader.h"
#include "shim/record/warnings.h"

#define MAX_PHYSICAL_DEVICES 64
#define MAX_TIME_DOMAINS 16
#define CALIBRATION "VK_EXT_calibrated_timestamps"

#define ICD_LOADER_MAGIC 0x01CDC0DE /* as in vk_icd.h */

struct instance {
    struct vulkan_object object;
    VkInstance handle;
    PFN_vkGetInstanceProcAddr look_up;
    bool allows_calibration; /* it has what that extension depends on */
};

/* These two are never removed. */
struct vulkan_hardware {
    struct vulkan_object object;
    struct gpu_device *gpu;
    int64_t queue_count;
};

struct hardware_queue {
    struct vulkan_object object;
    struct gpu_queue *gpu;
    int64_t number;
};

static struct lock hardware_lock;

#define INSTANCE_FUNCTION(instance, name) \
    ((PFN_##name)(instance)->look_up((instance)->handle, #name))

/* An instance and its physical devices begin with the same pointer, to the loader's table. With no
 * loader they keep a number that is the same for all drivers, so the driver's module stands in. */
static uint64_t dispatch_key(const struct vulkan_call *call, const void *handle)
{
    uintptr_t table = handle ? *(const uintptr_t *)handle : 0;
    return table == ICD_LOADER_MAGIC ? (uintptr_t)loader_map_of(call->hooked->binding->real)
                                     : table;
}

static bool is_listed(const char *const *names, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

void vulkan_on_create_instance(struct vulkan_call *call)
{
    if (!vulkan_call_forward(call)) {
        return;
    }
    const VkInstanceCreateInfo *info = vulkan_pointer(call, 0);
    VkInstance handle = (VkInstance)vulkan_created(call, 2);
    const void *real = call->hooked->binding->real;
    void *look_up = hook_sibling(real, "vkGetInstanceProcAddr");
    look_up = look_up ? look_up : hook_sibling(real, "vk_icdGetInstanceProcAddr");
    /* Instances of one driver with no loader share a key. Only the newest is kept, so that no
     * record outlives its instance. */
    struct instance *older = vulkan_object_find(VULKAN_INSTANCE, NULL, dispatch_key(call, handle));
    if (older) {
        vulkan_object_remove(older);
    }
    struct instance *instance =
        look_up
            ? vulkan_object_add(VULKAN_INSTANCE, NULL, dispatch_key(call, handle), sizeof *instance)
            : NULL;
    if (instance) {
        instance->handle = handle;
        instance->look_up = (PFN_vkGetInstanceProcAddr)look_up;
        instance->allows_calibration =
            (info->pApplicationInfo && info->pApplicationInfo->apiVersion >= VK_API_VERSION_1_1) ||
            is_listed(info->ppEnabledExtensionNames, info->enabledExtensionCount,
                      VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME);
    }
}

static struct instance *instance_of(const struct vulkan_call *call)
{
    return vulkan_object_find(VULKAN_INSTANCE, NULL, dispatch_key(call, vulkan_pointer(call, 0)));
}

void vulkan_on_destroy_instance(struct vulkan_call *call)
{
    vulkan_object_remove(instance_of(call));
    vulkan_call_forward(call);
}

/* Each instance has handles of its own, but lists the devices in the same order. */
static struct vulkan_hardware *find_hardware(const struct instance *instance,
                                             VkPhysicalDevice physical, const char *name)
{
    VkPhysicalDevice all[MAX_PHYSICAL_DEVICES] = {0};
    uint32_t count = COUNT_OF(all);
    INSTANCE_FUNCTION(instance, vkEnumeratePhysicalDevices)(instance->handle, &count, all);
    uint32_t position = 0;
    while (position < count && all[position] != physical) {
        position++;
    }
    uint64_t key = hash_bytes(position, name, strlen(name)) | 1;
    if (!lock_take_interruptible(&hardware_lock, LOCK_API_DEVICES)) {
        return NULL;
    }
    struct vulkan_hardware *hardware = vulkan_object_find(VULKAN_HARDWARE, NULL, key);
    if (!hardware && (hardware = vulkan_object_add(VULKAN_HARDWARE, NULL, key, sizeof *hardware))) {
        hardware->gpu = gpu_device_open(GPU_VULKAN, name);
    }
    lock_release(&hardware_lock);
    return hardware;
}

static bool offers_calibration(const struct instance *instance, VkPhysicalDevice physical)
{
    PFN_vkEnumerateDeviceExtensionProperties list =
        INSTANCE_FUNCTION(instance, vkEnumerateDeviceExtensionProperties);
    uint32_t count = 0;
    list(physical, NULL, &count, NULL);
    size_t bytes = (count + 1) * sizeof(VkExtensionProperties);
    VkExtensionProperties *extensions = vulkan_space_take(bytes);
    bool is_offered = false;
    if (extensions && list(physical, NULL, &count, extensions) >= 0) {
        for (uint32_t i = 0; i < count; i++) {
            is_offered |= strcmp(extensions[i].extensionName, CALIBRATION) == 0;
        }
    }
    vulkan_space_give_back(extensions, bytes);
    return is_offered;
}

static bool can_calibrate(const struct instance *instance, VkPhysicalDevice physical)
{
    if (!instance->allows_calibration || !offers_calibration(instance, physical)) {
        return false;
    }
    PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT list =
        INSTANCE_FUNCTION(instance, vkGetPhysicalDeviceCalibrateableTimeDomainsEXT);
    VkTimeDomainEXT domains[MAX_TIME_DOMAINS];
    uint32_t count = COUNT_OF(domains);
    if (!list || list(physical, &count, domains) < 0) {
        return false;
    }
    bool has_device = false;
    bool has_host = false;
    for (uint32_t i = 0; i < count; i++) {
        has_device |= domains[i] == VK_TIME_DOMAIN_DEVICE_EXT;
        has_host |= domains[i] == VK_TIME_DOMAIN_CLOCK_MONOTONIC_EXT;
    }
    return has_device && has_host;
}

/* Forwards vkCreateDevice, and returns whether the device has the extension. */
static bool create_with_calibration(struct vulkan_call *call)
{
    const VkDeviceCreateInfo *given = vulkan_pointer(call, 1);
    uint32_t count = given->enabledExtensionCount;
    bool has_it = is_listed(given->ppEnabledExtensionNames, count, CALIBRATION);
    size_t bytes = (count + 1) * sizeof(const char *);
    const char **names = has_it ? NULL : vulkan_space_take(bytes);
    if (names) {
        for (uint32_t i = 0; i < count; i++) {
            names[i] = given->ppEnabledExtensionNames[i];
        }
        names[count] = CALIBRATION;
        VkDeviceCreateInfo extended = *given;
        extended.enabledExtensionCount++;
        extended.ppEnabledExtensionNames = names;
        call->hooked->arguments[1] = (uintptr_t)&extended;
        vulkan_call_attempt(call);
        call->hooked->arguments[1] = (uintptr_t)given;
        vulkan_space_give_back(names, bytes);
        if (call->result != VK_ERROR_EXTENSION_NOT_PRESENT) {
            return true;
        }
    }
    vulkan_call_attempt(call);
    return has_it;
}

/* Only a queue for graphics or compute can reset queries and copy their results. */
static void read_families(struct vulkan_device *device, const struct instance *instance,
                          VkPhysicalDevice physical, const VkDeviceCreateInfo *info)
{
    VkQueueFamilyProperties families[VULKAN_MAX_FAMILIES];
    uint32_t count = COUNT_OF(families);
    PFN_vkGetPhysicalDeviceQueueFamilyProperties list =
        INSTANCE_FUNCTION(instance, vkGetPhysicalDeviceQueueFamilyProperties);
    list(physical, &count, families);
    for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
        uint32_t family = info->pQueueCreateInfos[i].queueFamilyIndex;
        if (family < count &&
            (families[family].queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT))) {
            device->families[family].timestamp_bits = families[family].timestampValidBits;
            device->families[family].queue_count += info->pQueueCreateInfos[i].queueCount;
        }
    }
}

static void prepare_times(struct vulkan_device *device, const struct instance *instance,
                          const struct vulkan_call *call, bool calibrates)
{
    const VkDeviceCreateInfo *info = vulkan_pointer(call, 1);
    const VkDeviceGroupDeviceCreateInfo *group =
        vulkan_chained(info, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    PFN_vkGetDeviceProcAddr look_up = INSTANCE_FUNCTION(instance, vkGetDeviceProcAddr);
    bool can_time = device->tick_ns > 0 && !(group && group->physicalDeviceCount > 1);
#define LOAD(name)                                             \
    device->name = (PFN_##name)look_up(device->handle, #name); \
    can_time = can_time && device->name;
    VULKAN_OWN_FUNCTIONS(LOAD)
    if (calibrates) {
        device->calibrate = (PFN_vkGetCalibratedTimestampsEXT)look_up(
            device->handle, "vkGetCalibratedTimestampsEXT");
    }
    if (can_time) {
        read_families(device, instance, vulkan_pointer(call, 0), info);
        vulkan_queries_open(device);
    }
}

static void add_device(const struct instance *instance, const struct vulkan_call *call,
                       bool calibrates)
{
    VkPhysicalDevice physical = vulkan_pointer(call, 0);
    VkPhysicalDeviceProperties properties;
    INSTANCE_FUNCTION(instance, vkGetPhysicalDeviceProperties)(physical, &properties);
    struct vulkan_hardware *hardware = find_hardware(instance, physical, properties.deviceName);
    uint64_t handle = vulkan_created(call, 3);
    struct vulkan_device *device =
        hardware ? vulkan_object_add(VULKAN_DEVICE, NULL, handle, sizeof *device) : NULL;
    if (!device) {
        return;
    }
    device->handle = (VkDevice)handle;
    device->hardware = hardware;
    device->gpu = hardware->gpu;
    device->tick_ns = properties.limits.timestampPeriod;
    INSTANCE_FUNCTION(instance, vkGetPhysicalDeviceMemoryProperties)(physical, &device->memory);
    if (vulkan_times_collector.selected) {
        prepare_times(device, instance, call, calibrates);
    }
}

void vulkan_on_create_device(struct vulkan_call *call)
{
    const struct instance *instance = instance_of(call);
    thread_own_allocations_begin();
    bool calibrates = instance && vulkan_times_collector.selected && vulkan_pointer(call, 1) &&
                      can_calibrate(instance, vulkan_pointer(call, 0));
    thread_own_allocations_end();
    if (calibrates) {
        calibrates = create_with_calibration(call);
    } else {
        vulkan_call_attempt(call);
    }
    vulkan_call_count(call, NULL);
    if (call->result >= 0 && instance) {
        thread_own_allocations_begin();
        add_device(instance, call, calibrates);
        thread_own_allocations_end();
    } else if (call->result >= 0) {
        warning_add_loss("vulkan", "gpu_*",
                         "a Vulkan device is left out: its instance was not seen being created "
                         "in this process");
    }
}

static void remove_child(struct vulkan_object *object)
{
    if (object->kind == VULKAN_COMMAND_BUFFER) {
        vulkan_command_buffer_remove((struct vulkan_command_buffer *)object);
    } else if (object->kind == VULKAN_SHADER || object->kind == VULKAN_PIPELINE) {
        vulkan_kernels_remove(object);
    } else {
        vulkan_object_remove(object);
    }
}

void vulkan_on_destroy_device(struct vulkan_call *call)
{
    struct vulkan_device *device = vulkan_device_of(call);
    /* Without the lock, a submission may still point at the device, so it has to stay. */
    if (device && (!device->queries || vulkan_pending_finish(device, NULL))) {
        vulkan_objects_remove_all(device, remove_child);
        vulkan_queries_close(device);
        vulkan_object_remove(device);
    }
    vulkan_call_forward(call);
}

static void add_queue(struct vulkan_device *device, uint64_t handle, uint32_t family,
                      uint32_t index)
{
    struct vulkan_hardware *hardware = device->hardware;
    uint64_t key = hash_word((uintptr_t)hardware, (uint64_t)family << 32 | index) | 1;
    struct hardware_queue *shared = vulkan_object_find(VULKAN_HARDWARE_QUEUE, NULL, key);
    if (!shared && (shared = vulkan_object_add(VULKAN_HARDWARE_QUEUE, NULL, key, sizeof *shared))) {
        shared->number = ++hardware->queue_count;
        shared->gpu = gpu_queue_open(hardware->gpu, shared->number);
    }
    struct vulkan_queue *queue =
        shared ? vulkan_object_add(VULKAN_QUEUE, device, handle, sizeof *queue) : NULL;
    if (queue) {
        queue->gpu = shared->gpu;
        queue->number = shared->number;
        queue->clock = vulkan_clock_new(
            family < VULKAN_MAX_FAMILIES ? device->families[family].timestamp_bits : 0,
            device->tick_ns);
    }
}

static void note_queue(const struct vulkan_call *call, uint64_t handle, uint32_t family,
                       uint32_t index)
{
    struct vulkan_device *device = vulkan_device_of(call);
    if (device && lock_take_interruptible(&hardware_lock, LOCK_API_DEVICES)) {
        if (!vulkan_object_find(VULKAN_QUEUE, device, handle)) {
            add_queue(device, handle, family, index);
        }
        lock_release(&hardware_lock);
    }
}

void vulkan_on_get_queue(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    note_queue(call, vulkan_created(call, 3), vulkan_uint(call, 1), vulkan_uint(call, 2));
}

void vulkan_on_get_queue2(struct vulkan_call *call)
{
    vulkan_call_forward(call);
    const VkDeviceQueueInfo2 *info = vulkan_pointer(call, 1);
    note_queue(call, vulkan_created(call, 2), info->queueFamilyIndex, info->queueIndex);
}
