/* A mock of NVIDIA's driver with one GPU, which loads no kernel. The environment gives its MOCK_VERSION, the card's
 * MOCK_CAPABILITY, and in MOCK_INIT what cuInit returns. */
#include <stdlib.h>
#include <string.h>

enum { kNotSupported = 801, kUnsupportedPtxVersion = 222, kMajor = 75, kMinor = 76 };

static int setting(const char* name) { return getenv(name) ? atoi(getenv(name)) : 0; }

int cuInit(void) { return setting("MOCK_INIT"); }
int cuDriverGetVersion(int* version) { return *version = setting("MOCK_VERSION"), 0; }
int cuGetErrorString(int error, const char** text) { return *text = "the mock refuses", 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device) { return *device = 0, 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "Mock GPU"), 0; }

int cuDeviceGetAttribute(int* value, int attribute) {
  const int capability = setting("MOCK_CAPABILITY");
  return *value = attribute == kMajor ? capability / 10 : attribute == kMinor ? capability % 10 : 1, 0;
}

int cuMemGetInfo_v2(size_t* free_bytes, size_t* total) { return *free_bytes = *total = 1ull << 34, 0; }
int cuMemAlloc_v2(void** address, size_t bytes) { return *address = calloc(bytes, 1), 0; }
int cuMemAllocHost_v2(void** address, size_t bytes) { return *address = malloc(bytes), 0; }
int cuMemFree_v2(void* address) { return free(address), 0; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), 0; }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), 0; }

#define GIVES_A_HANDLE(name) \
  int name(size_t* handle) { return *handle = 1, 0; }
#define RETURNS(status, name) \
  int name(void) { return status; }

GIVES_A_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_A_HANDLE(cuStreamCreate)
GIVES_A_HANDLE(cuEventCreate)
RETURNS(0, cuCtxPushCurrent_v2)
RETURNS(0, cuCtxPopCurrent_v2)
RETURNS(0, cuStreamSynchronize)
RETURNS(0, cuStreamWaitEvent)
RETURNS(0, cuStreamIsCapturing)
RETURNS(0, cuEventDestroy_v2)
RETURNS(0, cuEventRecord)
RETURNS(0, cuEventSynchronize)
RETURNS(kUnsupportedPtxVersion, cuModuleLoadData)
RETURNS(kNotSupported, cuModuleGetFunction)
RETURNS(kNotSupported, cuFuncSetAttribute)
RETURNS(kNotSupported, cuLaunchKernel)
RETURNS(kNotSupported, cuMemcpyDtoDAsync_v2)
RETURNS(kNotSupported, cuPointerGetAttributes)
#ifndef ANCIENT
RETURNS(0, cuThreadExchangeStreamCaptureMode)
#endif
