# Each folder depends only on those before it.
add_subdirectory(metrics)
add_subdirectory(cdc)
add_subdirectory(ingest)
add_subdirectory(kafka)
add_subdirectory(http)
add_subdirectory(source)
add_subdirectory(demo)
add_subdirectory(cli)
