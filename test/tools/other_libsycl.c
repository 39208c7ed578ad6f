/* other_libsycl.c: looks like the libsycl of oneAPI 2025.2 to Understudy. */
__asm__(".ident \"Intel(R) oneAPI DPC++/C++ Compiler 2025.2.0 (2025.2.0.20250605)\"");

#ifdef UNLINKABLE
int urEnqueueKernelLaunchCustomExp(void);

__attribute__((visibility("default"))) int launch(void)
{
    return urEnqueueKernelLaunchCustomExp();
}
#endif
