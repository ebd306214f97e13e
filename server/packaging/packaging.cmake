# `cmake --install`, and the Debian package that the target `package` makes.
include(GNUInstallDirs)

set(here ${CMAKE_CURRENT_LIST_DIR})
set(staged ${PROJECT_BINARY_DIR}/packaging)

install(TARGETS pgkeeper)

configure_file(${here}/pgkeeper.1.in ${staged}/pgkeeper.1 @ONLY)
file(ARCHIVE_CREATE OUTPUT ${staged}/pgkeeper.1.gz PATHS ${staged}/pgkeeper.1
     FORMAT raw COMPRESSION GZip)
install(FILES ${staged}/pgkeeper.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

install(FILES ${here}/completion.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME pgkeeper)

# The unit names the binary by its full path, and the prefix is known only when installing.
install(CODE "set(bindir [[${CMAKE_INSTALL_BINDIR}]])
              cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
              configure_file([[${here}/pgkeeper.service.in]] [[${staged}/pgkeeper.service]] @ONLY)")
install(FILES ${staged}/pgkeeper.service DESTINATION lib/systemd/system)
install(FILES ${here}/pgkeeper.sysusers DESTINATION lib/sysusers.d RENAME pgkeeper.conf)

install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR}
        USE_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
# Staging under DESTDIR lets the unit see /usr, and not the staging folder, as its prefix.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_PACKAGE_CONTACT "The pgkeeper project")
set(CPACK_PACKAGE_DESCRIPTION
    "Nodes, sessions, watches and locks for distributed programs, over HTTP and over
ZooKeeper's own protocol. It runs a private PostgreSQL or uses one that you name.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# procps has the /bin/kill by which the unit reloads.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers, postgresql, procps")
# For the client commands over HTTPS, and for --sasl-passwords and --sasl-keytab.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libsasl2-modules, libsasl2-modules-gssapi-mit")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, curl, jq")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/postinst ${here}/prerm ${here}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
