# A build with clang's sanitizers, for tests/sanitize.
if(VIEWKEEPER_SANITIZE STREQUAL "address")
  set(sanitizer_flags -O1 -fsanitize=address,undefined,float-cast-overflow,fuzzer-no-link -fno-sanitize=vptr,function)
elseif(VIEWKEEPER_SANITIZE STREQUAL "thread")
  set(sanitizer_flags -O0 -fsanitize=thread)
else()
  message(FATAL_ERROR "VIEWKEEPER_SANITIZE is address or thread")
endif()
add_compile_options(${sanitizer_flags} -fno-sanitize-recover=all -gline-tables-only -pthread -D_GLIBCXX_ASSERTIONS
                    "SHELL:-Xclang -fno-pch-timestamp")
add_link_options(${sanitizer_flags})

file(CONFIGURE OUTPUT common_headers.cc CONTENT "")
add_library(common_headers OBJECT ${PROJECT_BINARY_DIR}/common_headers.cc)
target_precompile_headers(common_headers PRIVATE cmake/common_headers.h)
target_link_libraries(common_headers PRIVATE fmt::fmt)
if(CCACHE)
  list(INSERT CMAKE_CXX_COMPILER_LAUNCHER 1 CCACHE_SLOPPINESS=pch_defines,time_macros)
endif()
