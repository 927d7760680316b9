#!/usr/bin/env bash
usage="usage: dist_test.sh CONFIG CHECKPOINT PROCESSES [options of test.py]"
exec bash "$(dirname "$0")/dist_run.sh" "${3:?$usage}" test "$1" "$2" "${@:4}"
