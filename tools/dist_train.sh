#!/usr/bin/env bash
usage="usage: dist_train.sh CONFIG PROCESSES [options of train.py]"
exec bash "$(dirname "$0")/dist_run.sh" "${2:?$usage}" train "$1" "${@:3}"
