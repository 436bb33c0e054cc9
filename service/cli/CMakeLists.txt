find_package(CLI11 REQUIRED)
pkg_check_modules(TOML REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
viewkeeper_library(cli DEPS access engine feed http ingest kafka metrics USES backup demo fetch pgwire shard source CLI11::CLI11 PkgConfig::JEMALLOC PkgConfig::TOML absl::strings)
set_source_files_properties(program.cc PROPERTIES COMPILE_DEFINITIONS VIEWKEEPER_VERSION="${PROJECT_VERSION}")

add_executable(viewkeeper main.cc)
target_link_libraries(viewkeeper PRIVATE cli PkgConfig::JEMALLOC)
set_target_properties(viewkeeper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
