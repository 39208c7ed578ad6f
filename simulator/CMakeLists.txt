# The options, files and reports, which the launcher needs as well.
file(GLOB config_sources CONFIGURE_DEPENDS config/*.c)
add_library(us_sim_config STATIC ${config_sources})
target_link_libraries(us_sim_config PUBLIC us_support PkgConfig::JANSSON)
