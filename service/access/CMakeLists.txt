find_package(Boost 1.81 REQUIRED CONFIG)
find_package(OpenSSL 3 REQUIRED)
viewkeeper_library(access DEPS base USES Boost::headers OpenSSL::SSL absl::strings Threads::Threads)
