# From the repository's root: docker build -f docker/Dockerfile -t pgkeeper .

FROM debian:bookworm-slim AS build
WORKDIR /source
COPY server/install-packages.sh server/packages.txt server/
RUN server/install-packages.sh build package
COPY . .
RUN cmake -B build && cmake --build build --target package --parallel "$(nproc)"

FROM debian:bookworm-slim
COPY --from=build /source/server/install-packages.sh /source/server/packages.txt \
     /source/build/pgkeeper_*.deb /tmp/install/
# The user's number is fixed, so that a volume still belongs to it in the next image.
RUN useradd --uid 7181 --user-group --home-dir /var/lib/pgkeeper pgkeeper \
    && install -d -o pgkeeper -g pgkeeper -m 700 /var/lib/pgkeeper \
    && /tmp/install/install-packages.sh database optional examples \
    && apt-get install -y -qq --no-install-recommends /tmp/install/pgkeeper_*.deb \
    && rm -rf /tmp/install /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
COPY docker/healthcheck.sh /usr/local/bin/healthcheck

USER 7181:7181
# PGKEEPER_DATA_DIR has no default: replicas that lack PGKEEPER_DB must not each start a tree.
ENV PGKEEPER_LISTEN=0.0.0.0:7181
VOLUME /var/lib/pgkeeper
EXPOSE 7181
HEALTHCHECK --interval=5s --timeout=4s --start-period=60s CMD ["healthcheck"]
ENTRYPOINT ["pgkeeper"]
CMD ["serve"]
