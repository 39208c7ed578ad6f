add_executable(stencil stencil.c)
target_link_libraries(stencil PRIVATE ur_loader)
us_add_kernels(stencil stencil.cl)
