/* float_modes.h: sets the calling thread's floating-point modes aside.
 *
 * Programs change them (icpx's main flushes denormals to zero), and neither a kernel nor the
 * compiler's constant folding may follow. This is fegetenv and fesetenv at a tenth of the cost. */
#pragma once
#include <stdint.h>

#if defined(__x86_64__)
enum { US_FLOAT_DEFAULTS = 0x1f80, US_FLOAT_STATUS_BITS = 0x3f };

static inline uint64_t us_float_modes_get(void)
{
    return __builtin_ia32_stmxcsr();
}

static inline void us_float_modes_set(uint64_t modes)
{
    __builtin_ia32_ldmxcsr((unsigned)modes);
}
#elif defined(__aarch64__)
enum { US_FLOAT_DEFAULTS = 0, US_FLOAT_STATUS_BITS = 0 };

static inline uint64_t us_float_modes_get(void)
{
    uint64_t modes;
    __asm__ volatile("mrs %0, fpcr" : "=r"(modes));
    return modes;
}

static inline void us_float_modes_set(uint64_t modes)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(modes) : "memory");
}
#else
#error "Understudy runs on x86-64 and AArch64"
#endif

/* Rounds to nearest, keeps denormals and masks exceptions. Returns what to restore. */
static inline uint64_t us_float_modes_reset(void)
{
    uint64_t saved = us_float_modes_get();
    if ((saved & ~(uint64_t)US_FLOAT_STATUS_BITS) != US_FLOAT_DEFAULTS)
        us_float_modes_set(US_FLOAT_DEFAULTS | (saved & US_FLOAT_STATUS_BITS));
    return saved;
}

static inline void us_float_modes_restore(uint64_t saved)
{
    if (us_float_modes_get() != saved)
        us_float_modes_set(saved);
}
