# shellcheck shell=bash
# Sourced from the project's root. Starts a PostgreSQL that is removed when the script exits, and sets `stack_dir` and
# the variables of `deploy/stack env`.

stack_dir=$(mktemp -d)
trap 'deploy/stack --dir "$stack_dir" stop && rm -rf "$stack_dir"' EXIT
deploy/stack --dir "$stack_dir" --port "$(/usr/bin/python3 tests/e2e/free_ports.py)" start postgres
eval "$(deploy/stack --dir "$stack_dir" env)"
