/* old_forms.c: the older forms of calls that name a stream. */
#include "simulator/drivers/cuda/old_forms.h"

// clang-format off
OLD_FORM(cuMemPrefetchAsync, (CUdeviceptr start, size_t size, CUdevice device, CUstream stream),
         cuMemPrefetchAsync(start, size, us_cu_location_of(device), 0, stream))
OLD_FORM(cuStreamGetCaptureInfo, (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id),
         cuStreamGetCaptureInfo(stream, status, id, NULL, NULL, NULL, NULL))
OLD_FORM(cuStreamGetCaptureInfo_v2,
         (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
          const CUgraphNode **leaves, size_t *count),
         cuStreamGetCaptureInfo(stream, status, id, graph, leaves, NULL, count))
OLD_FORM(cuStreamUpdateCaptureDependencies,
         (CUstream stream, CUgraphNode *leaves, size_t count, unsigned flags),
         cuStreamUpdateCaptureDependencies(stream, leaves, NULL, count, flags))
OLD_FORM(cuStreamWaitValue32, (CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags),
         cuStreamWaitValue32(stream, at, value, flags))
OLD_FORM(cuStreamWaitValue64, (CUstream stream, CUdeviceptr at, cuuint64_t value, unsigned flags),
         cuStreamWaitValue64(stream, at, value, flags))
OLD_FORM(cuStreamWriteValue32, (CUstream stream, CUdeviceptr at, cuuint32_t value, unsigned flags),
         cuStreamWriteValue32(stream, at, value, flags))
OLD_FORM(cuStreamWriteValue64, (CUstream stream, CUdeviceptr at, cuuint64_t value, unsigned flags),
         cuStreamWriteValue64(stream, at, value, flags))
// clang-format on
