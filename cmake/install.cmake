# `cmake --install` and CPack. The result runs from anywhere, read-only, without the checkout.
#
#   bin/                the program, and a link to it for each step
#   lib/convladder/     the modules, and the libraries that another machine may lack
#   share/convladder/   lessons, plots and recorded logs, and the headers that `grade` compiles with

set_target_properties(convladder PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/convladder")
install(TARGETS convladder RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(TARGETS convladder_emulator RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/convladder)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/convladder
        POST_INCLUDE_REGEXES "/lib(fmt|boost_context)[.]"
        POST_EXCLUDE_REGEXES "^(/usr)?/lib" "/libconvladder_")

# The tests' modules are not in the list yet.
get_property(modules GLOBAL PROPERTY MODULE_TARGETS)
foreach(module IN LISTS modules)
  get_target_property(folder ${module} LIBRARY_OUTPUT_DIRECTORY)
  file(RELATIVE_PATH folder "${PROJECT_BINARY_DIR}" "${folder}")
  install(TARGETS ${module} DESTINATION "${folder}")
endforeach()
install(FILES "${MODULE_DIR}/build_info.txt" "${MODULE_DIR}/commit.txt" DESTINATION lib/convladder)

# Users' own steps stay behind.
file(GLOB numbered_steps CONFIGURE_DEPENDS LIST_DIRECTORIES true steps/[0-9][0-9]_*)
install(DIRECTORY ${numbered_steps} steps/detours steps/warmup DESTINATION share/convladder/steps)
install(DIRECTORY common docs plots shapes DESTINATION share/convladder
        PATTERN __pycache__ EXCLUDE PATTERN ".*_cache" EXCLUDE)
file(GLOB top_documents README.md LICENSE*)
install(FILES ${top_documents} DESTINATION share/convladder)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "convladder-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
