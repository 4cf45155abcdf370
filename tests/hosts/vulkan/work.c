/* Usage: work SCENE [COUNT]. Each scene's dispatches add to a buffer, whose sum is printed. */
#include "tests/hosts/vulkan/setup.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static long count;

static void submit2(PFN_vkQueueSubmit2 function, VkCommandBuffer commands)
{
    VkCommandBufferSubmitInfo one = {TYPE(COMMAND_BUFFER_SUBMIT_INFO), NULL, commands};
    VkSubmitInfo2 info = {TYPE(SUBMIT_INFO_2), .commandBufferInfoCount = 1,
                          .pCommandBufferInfos = &one};
    CHECK(function(queue, 1, &info, NULL));
    CHECK(vkQueueWaitIdle(queue));
}

static void counts(void)
{
    VkPipeline reused = make_pipeline("reused", 1);
    VkPipeline inner = make_pipeline("inner", 1);
    VkPipeline dropped = make_pipeline("dropped", 1);
    VkCommandBuffer secondary = begin_at(VK_COMMAND_BUFFER_LEVEL_SECONDARY, 0);
    for (int i = 0; i < 40; i++) {
        dispatch(secondary, inner, 1 + i % 2);
    }
    end(secondary);
    VkCommandBuffer commands = begin(0);
    dispatch(commands, dropped, 1);
    begin_again(end(commands), 0);
    dispatch(commands, reused, 4);
    barrier(commands);
    vkCmdDispatchBase(commands, 1, 0, 0, 3, 1, 1);
    barrier(commands);
    memcpy(&values.words[16000], (uint32_t[]){2, 1, 1}, 12);
    vkCmdDispatchIndirect(commands, values.handle, 16000 * sizeof(uint32_t));
    vkCmdExecuteCommands(commands, 1, &secondary);
    end(commands);
    for (int i = 0; i < 3; i++) {
        run(commands);
    }
    submit2(vkQueueSubmit2, commands);
    submit2((PFN_vkQueueSubmit2)vkGetDeviceProcAddr(device, "vkQueueSubmit2KHR"), commands);
    CHECK(vkResetCommandPool(device, pool, 0));
    run(end(begin_again(commands, 0)));
    dispatch(begin_again(commands, 0), dropped, 1);
    vkFreeCommandBuffers(device, pool, 1, &commands);
    CHECK(vkDeviceWaitIdle(device));
}

/* Nothing runs until every submission has been made, so a wait inside one would never end. */
static VkSemaphore hold_queue(void)
{
    VkSemaphore gate;
    VkSemaphoreTypeCreateInfo type = {TYPE(SEMAPHORE_TYPE_CREATE_INFO), NULL,
                                      VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {TYPE(SEMAPHORE_CREATE_INFO), &type};
    CHECK(vkCreateSemaphore(device, &info, NULL, &gate));
    VkTimelineSemaphoreSubmitInfo value = {TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO), NULL, 1,
                                           &(uint64_t){1}};
    VkSubmitInfo wait = {TYPE(SUBMIT_INFO), &value, 1, &gate,
                         &(VkPipelineStageFlags){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT}};
    CHECK(vkQueueSubmit(queue, 1, &wait, NULL));
    return gate;
}

static void simultaneous(void)
{
    VkCommandBuffer commands = begin(SIMULTANEOUS);
    dispatch(commands, make_pipeline("overlapped", 1), 1);
    run(end(commands));
    VkSemaphore gate = hold_queue();
    CHECK(submit(1, &commands, NULL));
    CHECK(submit(2, (VkCommandBuffer[]){commands, commands}, fence));
    CHECK(vkSignalSemaphore(device,
                            &(VkSemaphoreSignalInfo){TYPE(SEMAPHORE_SIGNAL_INFO), NULL, gate, 1}));
    wait_for_fence();
    run(commands);
    vkDestroySemaphore(device, gate, NULL);
}

/* Two executions overlap, and then three follow singly. Only the semaphore shows their ends. */
static void timeline(void)
{
    VkCommandBuffer commands = begin(SIMULTANEOUS);
    dispatch(commands, make_pipeline("timeline", 1), 1);
    end(commands);
    VkSemaphore gate = hold_queue();
    CHECK(submit(1, &commands, NULL));
    for (uint64_t value = 2; value <= 5; value++) {
        VkTimelineSemaphoreSubmitInfo signal = {TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO),
                                                .signalSemaphoreValueCount = 1, &value};
        VkSubmitInfo info = {TYPE(SUBMIT_INFO), &signal, .commandBufferCount = 1,
                             &commands,         1,       &gate};
        CHECK(vkQueueSubmit(queue, 1, &info, NULL));
        if (value == 2) {
            VkSemaphoreSignalInfo opening = {TYPE(SEMAPHORE_SIGNAL_INFO), NULL, gate, 1};
            CHECK(vkSignalSemaphore(device, &opening));
        }
        VkSemaphoreWaitInfo wait = {TYPE(SEMAPHORE_WAIT_INFO), NULL, 0, 1, &gate, &value};
        CHECK(vkWaitSemaphores(device, &wait, UINT64_MAX));
    }
    vkDestroySemaphore(device, gate, NULL);
}

static void names(void)
{
    VkShaderModule plain = make_module(spin, sizeof spin);
    VkShaderModule late = make_module(spin_by_id, sizeof spin_by_id);
    pipeline_of(plain, 8, 1);
    pipeline_of(plain, 8, 2);
    pipeline_of(plain, 8, 2);
    pipeline_of(late, 32, 1);
    VkPipeline own = pipeline_of(late, 4, 1);
    set_name(VK_OBJECT_TYPE_SHADER_MODULE, late, "module, named late");
    vkDestroyShaderModule(device, plain, NULL);
    vkDestroyShaderModule(device, late, NULL);
    VkCommandBuffer commands = begin(0);
    for (size_t i = 0; i < pipeline_count; i++) {
        dispatch(commands, pipelines[i], 1);
    }
    end(commands);
    set_name(VK_OBJECT_TYPE_PIPELINE, own, "pipeline");
    run(commands);
}

#define LABEL(text) (&(VkDebugUtilsLabelEXT){TYPE(DEBUG_UTILS_LABEL_EXT), NULL, text})

static void labels(void)
{
    VkPipeline pipeline = make_pipeline("labelled", 1);
    VkCommandBuffer first = begin(0);
    EXTENSION(vkCmdBeginDebugUtilsLabelEXT)(first, LABEL("layer"));
    dispatch(first, pipeline, 1);
    EXTENSION(vkCmdBeginDebugUtilsLabelEXT)(first, LABEL("attention"));
    dispatch(first, pipeline, 1);
    VkCommandBuffer second = begin(0);
    dispatch(second, pipeline, 1);
    EXTENSION(vkCmdEndDebugUtilsLabelEXT)(second);
    EXTENSION(vkCmdEndDebugUtilsLabelEXT)(second);
    dispatch(second, pipeline, 1);
    EXTENSION(vkQueueBeginDebugUtilsLabelEXT)(queue, LABEL("frame"));
    run(end(first));
    run(end(second));
    EXTENSION(vkQueueEndDebugUtilsLabelEXT)(queue);
}

struct image {
    VkImage handle;
    VkDeviceMemory memory;
    VkImageView view;
};

/* 32 by 16, in two layers. */
static struct image make_image(VkCommandBuffer commands)
{
    struct image image;
    VkImageCreateInfo info = {TYPE(IMAGE_CREATE_INFO),
                              .imageType = VK_IMAGE_TYPE_2D,
                              VK_FORMAT_R8G8B8A8_UNORM,
                              {32, 16, 1},
                              1,
                              2,
                              VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                       VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                                       VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
    CHECK(vkCreateImage(device, &info, NULL, &image.handle));
    image.memory = allocate(32768, 0);
    CHECK(vkBindImageMemory(device, image.handle, image.memory, 0));
    VkImageSubresourceRange all = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 2};
    VkImageViewCreateInfo view = {TYPE(IMAGE_VIEW_CREATE_INFO), .image = image.handle,
                                  VK_IMAGE_VIEW_TYPE_2D_ARRAY, info.format,
                                  .subresourceRange = all};
    CHECK(vkCreateImageView(device, &view, NULL, &image.view));
    VkImageMemoryBarrier change = {TYPE(IMAGE_MEMORY_BARRIER), .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                   .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                   .image = image.handle, .subresourceRange = all};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &change);
    return image;
}

static void destroy_image(struct image image)
{
    vkDestroyImageView(device, image.view, NULL);
    vkDestroyImage(device, image.handle, NULL);
    vkFreeMemory(device, image.memory, NULL);
}

/* COUNT is the memory type of the staging buffer. */
static void copies(void)
{
    struct buffer staging = make_buffer(8192, COPIED, (uint32_t)count);
    VkCommandBuffer commands = begin(0);
    struct image image = make_image(commands);
    vkCmdFillBuffer(commands, staging.handle, 192, VK_WHOLE_SIZE, 7);
    barrier(commands);
    vkCmdCopyBuffer(commands, staging.handle, values.handle, 2,
                    (VkBufferCopy[]){{0, 0, 1000}, {1000, 2000, 24}});
    barrier(commands);
    vkCmdUpdateBuffer(commands, values.handle, 0, 8, (uint32_t[]){1, 2});
    barrier(commands);
    VkCopyBufferInfo2 back = {
        TYPE(COPY_BUFFER_INFO_2), NULL, values.handle,
        staging.handle,           1,    &(VkBufferCopy2){TYPE(BUFFER_COPY_2), .size = 300}};
    vkCmdCopyBuffer2(commands, &back);
    barrier(commands);
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 2},
                                .imageExtent = {32, 16, 1}};
    vkCmdCopyBufferToImage(commands, staging.handle, image.handle, VK_IMAGE_LAYOUT_GENERAL, 1,
                           &region);
    barrier(commands);
    vkCmdCopyImageToBuffer(commands, image.handle, VK_IMAGE_LAYOUT_GENERAL, values.handle, 1,
                           &region);
    run(end(commands));
    run(commands);
    destroy_image(image);
    destroy_buffer(staging);
}

static void render(VkCommandBuffer commands, VkImageView view, VkRenderingFlags flags)
{
    VkRenderingAttachmentInfo colour = {TYPE(RENDERING_ATTACHMENT_INFO), NULL, view,
                                        VK_IMAGE_LAYOUT_GENERAL,
                                        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
    VkRenderingInfo info = {
        TYPE(RENDERING_INFO), NULL, flags, {{0, 0}, {32, 16}}, 1, 3, 1, &colour};
    vkCmdBeginRendering(commands, &info);
    vkCmdEndRendering(commands);
}

/* A render pass, then dynamic rendering with two views, whole and in three parts. */
static void passes(void)
{
    VkRenderPass pass;
    VkRenderPassCreateInfo about = {TYPE(RENDER_PASS_CREATE_INFO), .subpassCount = 1,
                                    .pSubpasses = &(VkSubpassDescription){0}};
    CHECK(vkCreateRenderPass(device, &about, NULL, &pass));
    set_name(VK_OBJECT_TYPE_RENDER_PASS, pass, "shadows");
    VkFramebuffer frame;
    VkFramebufferCreateInfo size = {TYPE(FRAMEBUFFER_CREATE_INFO), NULL, 0, pass, 0, NULL, 8, 4, 1};
    CHECK(vkCreateFramebuffer(device, &size, NULL, &frame));
    VkCommandBuffer parts[] = {begin(0), begin(0), begin(0)};
    struct image image = make_image(parts[0]);
    VkRenderPassBeginInfo info = {TYPE(RENDER_PASS_BEGIN_INFO), NULL, pass, frame, {{0}, {8, 4}}};
    vkCmdBeginRenderPass(parts[0], &info, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdEndRenderPass(parts[0]);
    render(parts[0], image.view, 0);
    barrier(parts[0]);
    render(parts[0], image.view, VK_RENDERING_SUSPENDING_BIT);
    render(parts[1], image.view, VK_RENDERING_RESUMING_BIT | VK_RENDERING_SUSPENDING_BIT);
    render(parts[2], image.view, VK_RENDERING_RESUMING_BIT);
    for (int i = 0; i < 3; i++) {
        end(parts[i]);
    }
    for (int i = 0; i < 2; i++) {
        CHECK(submit(3, parts, fence));
        wait_for_fence();
    }
    destroy_image(image);
    vkDestroyFramebuffer(device, frame, NULL);
    vkDestroyRenderPass(device, pass, NULL);
}

/* Prints each kernel's ticks by the program's own queries, with a pause before each submission. */
static void times(void)
{
    VkQueryPool queries;
    VkQueryPoolCreateInfo info = {TYPE(QUERY_POOL_CREATE_INFO), NULL, 0, VK_QUERY_TYPE_TIMESTAMP,
                                  4};
    CHECK(vkCreateQueryPool(device, &info, NULL, &queries));
    VkPipeline kernels[] = {make_pipeline("heavy", 9000), make_pipeline("light", 3000)};
    VkCommandBuffer commands = begin(0);
    vkCmdFillBuffer(commands, values.handle, 0, 4, 1);
    vkCmdResetQueryPool(commands, queries, 0, 4);
    for (uint32_t i = 0; i < 2; i++) {
        bind(commands, kernels[i]);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 2 * i);
        vkCmdDispatch(commands, 64, 1, 1);
        vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries, 2 * i + 1);
    }
    end(commands);
    puts("heavy,light,start,end");
    for (long i = 0; i < count; i++) {
        usleep(20000);
        run(commands);
        uint64_t ticks[4];
        CHECK(vkGetQueryPoolResults(device, queries, 0, 4, sizeof ticks, ticks, sizeof *ticks,
                                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
        printf("%lu,%lu,%lu,%lu\n", ticks[1] - ticks[0], ticks[3] - ticks[2], ticks[0], ticks[3]);
    }
    exit(0);
}

/* A new command buffer for each submission. */
static void churn(void)
{
    VkPipeline pipeline = make_pipeline("churn", 1);
    for (long i = 0; i < count; i++) {
        VkCommandBuffer commands = begin(0);
        dispatch(commands, pipeline, 1);
        run(end(commands));
        vkFreeCommandBuffers(device, pool, 1, &commands);
    }
}

static void *churn_beside_others(void *pipeline)
{
    static pthread_mutex_t queue_mutex = PTHREAD_MUTEX_INITIALIZER;
    set_up_thread();
    for (long i = 0; i < count; i++) {
        VkCommandBuffer commands = begin(0);
        dispatch(commands, pipeline, 1);
        end(commands);
        pthread_mutex_lock(&queue_mutex);
        CHECK(submit(1, &commands, fence));
        pthread_mutex_unlock(&queue_mutex);
        wait_for_fence();
        vkFreeCommandBuffers(device, pool, 1, &commands);
    }
    vkDestroyFence(device, fence, NULL);
    vkDestroyCommandPool(device, pool, NULL);
    return NULL;
}

static void threads(void)
{
    VkPipeline pipeline = make_pipeline("threads", 1);
    pthread_t started[4];
    for (int i = 0; i < 4; i++) {
        CHECK(pthread_create(&started[i], NULL, churn_beside_others, pipeline));
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(started[i], NULL);
    }
}

static void again(void)
{
    churn();
    tear_down();
    set_up();
    churn();
}

static void unfinished(void)
{
    VkCommandBuffer commands = begin(0);
    dispatch(commands, make_pipeline("unfinished", 1), 1);
    run(end(commands));
    hold_queue();
    CHECK(submit(1, &commands, NULL));
    pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    int status;
    _exit(waitpid(child, &status, 0) == child && status == 0 ? 0 : 1);
}

static void lost(void)
{
    VkCommandBuffer commands = begin(0);
    dispatch(commands, make_pipeline("lost", 1), 1);
    end(commands);
    while (submit(1, &commands, NULL) == VK_SUCCESS && vkQueueWaitIdle(queue) == VK_SUCCESS) {
        count++;
    }
    printf("%ld ran, then %d\n", count, submit(1, &commands, NULL));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"counts", counts},    {"simultaneous", simultaneous},
                  {"names", names},      {"labels", labels},
                  {"copies", copies},    {"passes", passes},
                  {"times", times},      {"churn", churn},
                  {"again", again},      {"unfinished", unfinished},
                  {"lost", lost},        {"threads", threads},
                  {"timeline", timeline}};
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    set_up();
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strstr(argv[1], scenes[i].name)) {
            scenes[i].play();
        }
    }
    uint32_t sum = 0;
    for (size_t i = 0; i < VALUE_BYTES / sizeof sum; i++) {
        sum += values.words[i];
    }
    printf("sum %u\n", sum);
    tear_down();
    return 0;
}
