# CMake's FindMPI ends the configuration where mpicc is installed without its headers.
pkg_search_module(MPI QUIET IMPORTED_TARGET ompi-c mpich)
if(MPI_FOUND)
  add_executable(mpi_halo halo.c)
  target_link_libraries(mpi_halo PRIVATE ur_loader PkgConfig::MPI)
  us_add_kernels(mpi_halo halo.cl)
endif()
