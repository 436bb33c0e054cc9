find_package(spdlog REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)
viewkeeper_library(metrics DEPS engine transactions USES spdlog::spdlog PkgConfig::PROMETHEUS absl::strings Threads::Threads)
