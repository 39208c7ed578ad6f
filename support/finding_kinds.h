/* finding_kinds.h: what the simulator reports. A set of checks has bit US_CHECK(ID) for each. */
#pragma once

/* The id, the name that users see, and how such a bug is usually fixed. */
#define US_FINDING_KINDS(X)                                                                    \
    X(OUT_OF_BOUNDS, "out-of-bounds",                                                          \
      "test the index against the size, or make the allocation as large as what is used")      \
    X(USE_AFTER_FREE, "use-after-free", "free the memory only after its last use")             \
    X(INVALID_POINTER, "invalid-pointer",                                                      \
      "allocate it with malloc_device, malloc_shared or malloc_host, and copy the data there") \
    X(HOST_ACCESS, "host-access",                                                              \
      "copy the data with a queue's memcpy, or allocate it with malloc_shared")                \
    X(PEER_ACCESS, "peer-access",                                                              \
      "enable peer access where the devices support it, or copy the data to this device")      \
    X(COMMAND_RACE, "command-race",                                                            \
      "pass the first command's event to the second's depends_on, or use one in-order queue")  \
    X(HOST_RACE, "host-race", "wait for the command's event or its queue first")               \
    X(UNINITIALIZED_READ, "uninitialized-read",                                                \
      "write or fill the memory first; device and local memory does not start as zeros")       \
    X(KERNEL_RACE, "kernel-race", "put a barrier between the accesses, or make both atomic")   \
    X(BARRIER_DIVERGENCE, "barrier-divergence",                                                \
      "let every work-item of the group reach it: guard the work, and do not return early")    \
    X(NO_PROGRESS, "no-progress", "submit or signal what is waited for before blocking on it") \
    X(API_MISUSE, "api-misuse", "see the call's rules in the specification of its API")

#define X(ID, name, hint) US_FINDING_##ID,
typedef enum { US_FINDING_KINDS(X) US_FINDING_KIND_COUNT } us_finding_kind;
#undef X

#define US_CHECK(ID) (1u << US_FINDING_##ID)
#define US_CHECKS_ALL ((1u << US_FINDING_KIND_COUNT) - 1)
#define US_CHECKS_MEMORY                                                              \
    (US_CHECK(OUT_OF_BOUNDS) | US_CHECK(USE_AFTER_FREE) | US_CHECK(INVALID_POINTER) | \
     US_CHECK(HOST_ACCESS) | US_CHECK(PEER_ACCESS))
/* With either of these a launch must leave a footprint. */
#define US_CHECKS_FOOTPRINT (US_CHECK(COMMAND_RACE) | US_CHECK(HOST_RACE))
