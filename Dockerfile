# For both architectures at once:
#   docker buildx build --platform linux/amd64,linux/arm64 --tag REGISTRY/spark-gang:TAG --push .
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/setup.sh scripts/
RUN scripts/setup.sh build
COPY . .
RUN make -j"$(nproc)" release && scripts/rootfs.sh build/release/spark-gang /rootfs

# With buildah, `make image` builds only this stage, from a directory, and pulls no base image.
# It cuts the stage out, because the buildah of Ubuntu 22.04 has no --build-context.
FROM scratch
COPY --from=build /rootfs /
LABEL org.opencontainers.image.title=spark-gang
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["/usr/bin/spark-gang"]
