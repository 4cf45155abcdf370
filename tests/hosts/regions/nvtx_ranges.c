/* NVTX as its users write it, with NVIDIA's headers and no word of perfshim's but in one scene. */
#include "collectors/regions/nvtx.h"
#include "tests/hosts/regions/scenes.h"

#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <perfshim.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)

SAME(INJECTION_CALLBACKS_TABLE, NVTX_ETID_CALLBACKS);
SAME(INJECTION_CORE_MODULE, NVTX_CB_MODULE_CORE);
SAME(INJECTION_DOMAIN_MODULE, NVTX_CB_MODULE_CORE2);
SAME(INJECTION_NO_TRACKING, NVTX_NO_PUSH_POP_TRACKING);
SAME(INJECTION_START_EX, NVTX_CBID_CORE_RangeStartEx);
SAME(INJECTION_START_A, NVTX_CBID_CORE_RangeStartA);
SAME(INJECTION_START_W, NVTX_CBID_CORE_RangeStartW);
SAME(INJECTION_END, NVTX_CBID_CORE_RangeEnd);
SAME(INJECTION_PUSH_EX, NVTX_CBID_CORE_RangePushEx);
SAME(INJECTION_PUSH_A, NVTX_CBID_CORE_RangePushA);
SAME(INJECTION_PUSH_W, NVTX_CBID_CORE_RangePushW);
SAME(INJECTION_POP, NVTX_CBID_CORE_RangePop);
SAME(INJECTION_DOMAIN_START, NVTX_CBID_CORE2_DomainRangeStartEx);
SAME(INJECTION_DOMAIN_END, NVTX_CBID_CORE2_DomainRangeEnd);
SAME(INJECTION_DOMAIN_PUSH, NVTX_CBID_CORE2_DomainRangePushEx);
SAME(INJECTION_DOMAIN_POP, NVTX_CBID_CORE2_DomainRangePop);
SAME(INJECTION_REGISTER_A, NVTX_CBID_CORE2_DomainRegisterStringA);
SAME(INJECTION_REGISTER_W, NVTX_CBID_CORE2_DomainRegisterStringW);
SAME(INJECTION_CREATE_DOMAIN_A, NVTX_CBID_CORE2_DomainCreateA);
SAME(INJECTION_CREATE_DOMAIN_W, NVTX_CBID_CORE2_DomainCreateW);
SAME(INJECTION_NARROW_MESSAGE, NVTX_MESSAGE_TYPE_ASCII);
SAME(INJECTION_WIDE_MESSAGE, NVTX_MESSAGE_TYPE_UNICODE);
SAME(INJECTION_REGISTERED_MESSAGE, NVTX_MESSAGE_TYPE_REGISTERED);
SAME(sizeof(struct injection_attributes), sizeof(nvtxEventAttributes_t));
SAME(offsetof(struct injection_attributes, size), offsetof(nvtxEventAttributes_t, size));
SAME(offsetof(struct injection_attributes, message_type),
     offsetof(nvtxEventAttributes_t, messageType));
SAME(offsetof(struct injection_attributes, message), offsetof(nvtxEventAttributes_t, message));
SAME(sizeof(struct injection_callbacks), sizeof(NvtxExportTableCallbacks));
SAME(offsetof(struct injection_callbacks, get_module),
     offsetof(NvtxExportTableCallbacks, GetModuleFunctionTable));

SAME(INJECTION_PAYLOAD_EXTENSION, NVTX_EXT_PAYLOAD_MODULEID);
SAME(INJECTION_PAYLOAD_PUSH, NVTX3EXT_CBID_nvtxRangePushPayload);
SAME(INJECTION_PAYLOAD_POP, NVTX3EXT_CBID_nvtxRangePopPayload);
SAME(INJECTION_PAYLOAD_START, NVTX3EXT_CBID_nvtxRangeStartPayload);
SAME(INJECTION_PAYLOAD_END, NVTX3EXT_CBID_nvtxRangeEndPayload);
SAME(INJECTION_DOMAIN_IS_ENABLED, NVTX3EXT_CBID_nvtxDomainIsEnabled);
SAME(offsetof(struct injection_extension, id), offsetof(nvtxExtModuleInfo_t, moduleId));
SAME(offsetof(struct injection_extension, segments), offsetof(nvtxExtModuleInfo_t, segments));
SAME(offsetof(struct injection_segment, slots), offsetof(nvtxExtModuleSegment_t, functionSlots));

#define ATTRIBUTES(type, member, value)                                    \
    (&(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, \
                              .messageType = NVTX_MESSAGE_TYPE_##type, .message.member = (value)})

static void every_form(void)
{
    printf("%d\n", nvtxRangePushA("narrow"));
    nvtxRangePushW(L"wide \u00e9\u20ac\U0001f600");
    nvtxMarkA("a mark");
    printf("%d\n", nvtxRangePop());
    nvtxRangePushEx(ATTRIBUTES(ASCII, ascii, "attributes"));
    nvtxRangePop();
    nvtxRangePushEx(&(nvtxEventAttributes_t){.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE});
    nvtxRangePop();
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    nvtxStringHandle_t registered = nvtxDomainRegisterStringA(domain, "reduce");
    for (int i = 0; i < 3; i++) {
        nvtxDomainRangePushEx(domain, ATTRIBUTES(REGISTERED, registered, registered));
        free(malloc(10));
        nvtxDomainRangePop(domain);
    }
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartW(L"started"));
    nvtxRangeEnd(nvtxRangeStartEx(ATTRIBUTES(UNICODE, unicode, L"started")));
    nvtxDomainHandle_t wide = nvtxDomainCreateW(L"io");
    registered = nvtxDomainRegisterStringW(wide, L"read");
    nvtxDomainRangeEnd(
        wide, nvtxDomainRangeStartEx(wide, ATTRIBUTES(REGISTERED, registered, registered)));
    nvtxDomainDestroy(domain);
}

/* A range that began plainly may end with a payload. */
static void payloads(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("net");
    CHECK(nvtxDomainIsEnabled(domain) && !dlerror());
    nvtxDomainRangePushEx(domain, ATTRIBUTES(ASCII, ascii, "send"));
    nvtxRangePushPayload(domain, NULL, 0);
    nvtxDomainRangePop(domain);
    nvtxRangePopPayload(domain, NULL, 0);
    nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, NULL, 0), NULL, 0);
}

static nvtxRangeId_t requests[3];

static void *end_request(void *number)
{
    nvtxRangeEnd(requests[(size_t)number]);
    return NULL;
}

static void across_threads(void)
{
    for (size_t i = 0; i < 3; i++) {
        requests[i] = nvtxRangeStartA("request");
    }
    nvtxRangeStartA("never ended");
    sleep_ms(2);
    on_threads(3, end_request);
    nvtxRangeEnd(requests[0]);
}

static void end_first_request(void)
{
    nvtxRangeEnd(requests[0]);
}

static void forks(void)
{
    requests[0] = nvtxRangeStartA("request");
    in_child(fork, end_first_request);
    end_first_request();
}

/* The outer one ends first, which NVTX allows between domains. */
static void interleaved(void)
{
    nvtxInitialize(NULL);
    perfshim_begin("all");
    nvtxRangePushA("first");
    free(malloc(70000));
    perfshim_begin("second");
    free(malloc(1000));
    nvtxRangePop();
    sleep_ms(2);
    free(malloc(2000));
    perfshim_end();
    perfshim_end();
}

PLAY_SCENES(SCENE(every_form), SCENE(payloads), SCENE(across_threads), SCENE(forks),
            SCENE(interleaved))
