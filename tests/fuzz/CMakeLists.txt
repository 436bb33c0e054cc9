# tests/sanitize builds this. Other builds only describe it, for clang-tidy.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
pkg_check_modules(FUZZ_LIBRARIES REQUIRED IMPORTED_TARGET liblz4 tomlplusplus)
add_executable(fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz PRIVATE backup harness http pgwire absl::strings PkgConfig::FUZZ_LIBRARIES)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
viewkeeper_share_headers(fuzz)

if(VIEWKEEPER_SANITIZE)
  # Taking these from their libraries would mean building Kafka's, the source tools' and every command's code.
  set(cli ${PROJECT_SOURCE_DIR}/service/cli)
  target_sources(fuzz PRIVATE ${cli}/settings.cc ${cli}/settings_file.cc)
endif()
