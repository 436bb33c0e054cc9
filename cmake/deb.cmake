# `cpack -G DEB`. The component `debian` is in the package only, since it writes outside the prefix.
function(install_for_debian)
  install(FILES ${ARGN} COMPONENT debian EXCLUDE_FROM_ALL)
endfunction()
install_for_debian(deploy/systemd/viewkeeper.toml DESTINATION /etc/viewkeeper)
install_for_debian(deploy/debian/copyright TYPE DOC)
install_for_debian(${generated}/_viewkeeper DESTINATION share/zsh/vendor-completions)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};viewkeeper;program;/;${PROJECT_BINARY_DIR};viewkeeper;debian;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "viewkeeper maintainers <viewkeeper@example.org>" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "PostgreSQL materialized views on local disk, fed by Debezium")
set(CPACK_PACKAGE_DESCRIPTION [[
viewkeeper follows a database through Debezium's Kafka topics, and keeps
materialized views of it in RocksDB or SQLite. It serves them over HTTP and
PostgreSQL's protocol, also while the database or Kafka is down.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd, tzdata")
# Debian 13 keeps names such as US/Eastern there.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS tzdata-legacy)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)

string(TIMESTAMP today "%a, %d %b %Y 00:00:00 +0000" UTC)
file(WRITE ${generated}/changelog "viewkeeper (${PROJECT_VERSION}) unstable; urgency=medium\n\n"
     "  * See CHANGELOG.md.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${today}\n")
execute_process(COMMAND gzip --best --no-name --force ${generated}/changelog COMMAND_ERROR_IS_FATAL ANY)
install_for_debian(${generated}/changelog.gz TYPE DOC)
