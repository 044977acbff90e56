// Streams, events and capture, whose handles are the driver's own.
#include "intercept/runtime/state.h"

SB_ENTRY(cudaStreamCreate, (cudaStream_t * pStream), cuStreamCreate(pStream, 0))
SB_ENTRY(cudaStreamCreateWithFlags, (cudaStream_t * pStream, unsigned int flags), cuStreamCreate(pStream, flags))
SB_ENTRY(cudaStreamCreateWithPriority, (cudaStream_t * pStream, unsigned int flags, int priority),
         cuStreamCreateWithPriority(pStream, flags, priority))
SB_ENTRY(cudaStreamDestroy, (cudaStream_t stream), cuStreamDestroy(stream))
SB_ENTRY(cudaStreamSynchronize, (cudaStream_t stream), cuStreamSynchronize(stream))
SB_ENTRY(cudaStreamQuery, (cudaStream_t stream), cuStreamQuery(stream))
SB_ENTRY(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned int flags),
         cuStreamWaitEvent(stream, event, flags))
SB_ENTRY(cudaStreamGetFlags, (cudaStream_t hStream, unsigned int *flags), cuStreamGetFlags(hStream, flags))
SB_ENTRY(cudaStreamGetPriority, (cudaStream_t hStream, int *priority), cuStreamGetPriority(hStream, priority))
SB_ENTRY(cudaStreamGetId, (cudaStream_t hStream, unsigned long long *streamId), cuStreamGetId(hStream, streamId))
SB_ENTRY(cudaStreamGetDevice, (cudaStream_t hStream, int *device), cuStreamGetDevice(hStream, device))
SB_ENTRY(cudaStreamSetAttribute,
         (cudaStream_t hStream, cudaLaunchAttributeID attr, const cudaLaunchAttributeValue *value),
         cuStreamSetAttribute(hStream, (CUstreamAttrID)attr, SB_AS(const CUstreamAttrValue, value)))
SB_ENTRY(cudaStreamGetAttribute,
         (cudaStream_t hStream, cudaLaunchAttributeID attr, cudaLaunchAttributeValue *value_out),
         cuStreamGetAttribute(hStream, (CUstreamAttrID)attr, SB_AS(CUstreamAttrValue, value_out)))
SB_ENTRY(cudaDeviceGetStreamPriorityRange, (int *leastPriority, int *greatestPriority),
         cuCtxGetStreamPriorityRange(leastPriority, greatestPriority))
SB_ENTRY(cudaStreamAddCallback,
         (cudaStream_t stream, cudaStreamCallback_t callback, void *userData, unsigned int flags),
         cuStreamAddCallback(stream, (CUstreamCallback)callback, userData, flags))
SB_ENTRY(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t fn, void *userData),
         cuLaunchHostFunc(stream, fn, userData))

SB_ENTRY(cudaEventCreate, (cudaEvent_t * event), cuEventCreate(event, 0))
SB_ENTRY(cudaEventCreateWithFlags, (cudaEvent_t * event, unsigned int flags), cuEventCreate(event, flags))
SB_ENTRY(cudaEventDestroy, (cudaEvent_t event), cuEventDestroy(event))
SB_ENTRY(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), cuEventRecord(event, stream))
SB_ENTRY(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned int flags),
         cuEventRecordWithFlags(event, stream, flags))
SB_ENTRY(cudaEventQuery, (cudaEvent_t event), cuEventQuery(event))
SB_ENTRY(cudaEventSynchronize, (cudaEvent_t event), cuEventSynchronize(event))
SB_ENTRY(cudaEventElapsedTime, (float *ms, cudaEvent_t start, cudaEvent_t end), cuEventElapsedTime(ms, start, end))

SB_ENTRY(cudaStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
         cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode))
SB_ENTRY(cudaStreamBeginCaptureToGraph,
         (cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t *dependencies,
          const cudaGraphEdgeData *dependencyData, size_t numDependencies, enum cudaStreamCaptureMode mode),
         cuStreamBeginCaptureToGraph(stream, graph, dependencies, SB_AS(const CUgraphEdgeData, dependencyData),
                                     numDependencies, (CUstreamCaptureMode)mode))
SB_ENTRY(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t *pGraph), cuStreamEndCapture(stream, pGraph))
SB_ENTRY(cudaStreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus),
         cuStreamIsCapturing(stream, SB_AS(CUstreamCaptureStatus, pCaptureStatus)))
SB_ENTRY(cudaStreamGetCaptureInfo,
         (cudaStream_t stream, enum cudaStreamCaptureStatus *captureStatus_out, unsigned long long *id_out,
          cudaGraph_t *graph_out, const cudaGraphNode_t **dependencies_out, const cudaGraphEdgeData **edgeData_out,
          size_t *numDependencies_out),
         cuStreamGetCaptureInfo(stream, SB_AS(CUstreamCaptureStatus, captureStatus_out), SB_AS(cuuint64_t, id_out),
                                graph_out, dependencies_out, (const CUgraphEdgeData **)edgeData_out,
                                numDependencies_out))
SB_ENTRY(cudaStreamUpdateCaptureDependencies,
         (cudaStream_t stream, cudaGraphNode_t *dependencies, const cudaGraphEdgeData *dependencyData,
          size_t numDependencies, unsigned int flags),
         cuStreamUpdateCaptureDependencies(stream, dependencies, SB_AS(const CUgraphEdgeData, dependencyData),
                                           numDependencies, flags))
SB_ENTRY(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode * mode),
         cuThreadExchangeStreamCaptureMode(SB_AS(CUstreamCaptureMode, mode)))
