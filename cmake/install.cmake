# What `cmake --install` puts in place. The Debian package takes the component `program`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/viewkeeper.1.gz ${generated}/viewkeeper ${generated}/_viewkeeper
  COMMAND viewkeeper manual > viewkeeper.1
  COMMAND viewkeeper completion bash > viewkeeper
  COMMAND viewkeeper completion zsh > _viewkeeper
  COMMAND gzip --best --no-name --force viewkeeper.1
  DEPENDS viewkeeper
  WORKING_DIRECTORY ${generated}
  COMMENT "Writing the man page and the shells' completion")
add_custom_target(documentation ALL DEPENDS ${generated}/viewkeeper.1.gz)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS viewkeeper)
install(FILES ${generated}/viewkeeper.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${generated}/viewkeeper DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES deploy/systemd/viewkeeper.service DESTINATION lib/systemd/system)
# As they lie in the checkout, so that the pages' links hold.
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples schemas TYPE DOC PATTERN data EXCLUDE PATTERN build EXCLUDE)
install(DIRECTORY deploy/kubernetes deploy/monitoring deploy/systemd DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)

# Debian has other places for these two.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME upstream)
install(FILES LICENSE TYPE DOC)
install(FILES ${generated}/_viewkeeper DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME engine)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/viewkeeper)
get_directory_property(engine_folders DIRECTORY views SUBDIRECTORIES)
foreach(folder IN LISTS engine_folders)
  cmake_path(GET folder FILENAME library)
  # Names such as libbase.a would collide with other packages'.
  install(TARGETS ${library} EXPORT engine ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/viewkeeper
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/viewkeeper)
endforeach()
target_compile_features(base INTERFACE cxx_std_20)
install(DIRECTORY views DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/viewkeeper FILES_MATCHING PATTERN *.h)
install(EXPORT engine NAMESPACE viewkeeper:: DESTINATION ${package_folder} FILE targets.cmake)
write_basic_package_version_file(${generated}/viewkeeper-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/viewkeeper-config.cmake cmake/engine_libraries.cmake ${generated}/viewkeeper-config-version.cmake
        DESTINATION ${package_folder})
