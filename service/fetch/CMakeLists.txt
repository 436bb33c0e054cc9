pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
viewkeeper_library(fetch DEPS base USES PkgConfig::CURL)
