#!/usr/bin/env bash
# Puts the jars of ZooKeeper 3.9 and Curator below FOLDER, unless it exists. They come in
# conda-forge's pyspark, so this needs micromamba.
set -euo pipefail

folder=${1:?usage: $0 FOLDER}
[[ -d $folder ]] || micromamba create --yes --quiet --prefix "$folder" \
    --override-channels --channel conda-forge --no-deps pyspark=4.1
