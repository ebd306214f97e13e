#!/bin/sh
# Succeeds while the gateway in this container can serve writes.
# It sees the environment but not the flags, so set the port and TLS by variables.
scheme=http${PGKEEPER_TLS_CERT:+s}
host=${PGKEEPER_LISTEN%:*}
case $host in 0.0.0.0 | '[::]') host=127.0.0.1 ;; esac
# The certificate names the service, not this address.
curl --fail-with-body --silent --show-error --insecure --noproxy '*' --max-time 3 \
    "$scheme://$host:${PGKEEPER_LISTEN##*:}/readyz" || exit 1
