# docs/deployment.md says how to build and run this image. It must build without BuildKit.
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2.3.0
ARG BUILD_IMAGE=debian:12-slim
ARG RUNTIME_IMAGE=debian:12-slim

# Debian 12's gRPC has known denial-of-service faults, so gRPC and what it links are conda-forge's.
FROM ${MICROMAMBA_IMAGE} AS grpc
ARG GRPC_VERSION=1.83
USER root
RUN micromamba create -y -q -r /tmp/conda -p /opt/grpc --override-channels -c conda-forge "libgrpc=${GRPC_VERSION}" \
 && cd /tmp/conda/pkgs && mkdir /opt/grpc/licenses \
 && find . -path '*/info/licenses' | while read -r path; do \
      cp -r "$path" "/opt/grpc/licenses/$(basename "${path%/info/licenses}")"; done \
 && cp -rL /opt/grpc/share/licenses/. /opt/grpc/licenses \
 && cd / && rm -r /tmp/conda

FROM ${BUILD_IMAGE} AS toolchain
COPY deploy/install-packages /tmp/
RUN /tmp/install-packages build \
 && apt-get purge -y -qq libabsl-dev libgrpc-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc
COPY --from=grpc /opt/grpc /opt/grpc

FROM toolchain AS build
SHELL ["/bin/bash", "-e", "-o", "pipefail", "-c"]
COPY . /src
# Empty means one for each core.
ARG JOBS=
# Unlike a RUNPATH, an RPATH also holds for Debian's libraries, so that a process has one OpenSSL.
RUN cmake -S /src -B /src/build -G Ninja -DMILSERVE_TESTS=OFF -DCMAKE_PREFIX_PATH=/opt/grpc \
      -DCMAKE_INSTALL_RPATH=/opt/grpc/lib -DCMAKE_EXE_LINKER_FLAGS="-L/opt/grpc/lib -Wl,--disable-new-dtags" \
 && ninja -C /src/build -k 0 -j "${JOBS:-$(nproc)}" milserved milserve \
 && cmake --install /src/build --component programs --strip --prefix /out/usr/local \
 && ldd /out/usr/local/bin/* | grep -o '/opt/grpc/[^ ]*' | xargs realpath -s | sort -u | xargs cp -L --parents -t /out \
 && strip --strip-debug /out/opt/grpc/lib/libstdc++* /out/opt/grpc/lib/libgcc_s* \
 && cp -r /opt/grpc/licenses /out/opt/grpc/ \
 && /src/deploy/debian-libraries compiled /src/build | while read -r package; do \
      install -D -m 644 "/usr/share/doc/$package/copyright" "/out/usr/local/share/licenses/$package/copyright"; done \
 && /src/deploy/debian-libraries linked /out/usr/local/bin/* > /runtime-packages

FROM ${RUNTIME_IMAGE}
COPY --from=build /runtime-packages /tmp/
# Like /tmp, /data lets any user id make its store.
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates \
      $(cat /tmp/runtime-packages) \
 && apt-get clean && rm -rf /var/lib/apt/lists/* /tmp/runtime-packages \
 && install -d -m 1777 /data
COPY --from=build /out /
USER 10001:10001
# Fails the build if a library is missing.
RUN milserved --version && milserve --version

# The store is ./milserve-store unless a flag names another.
WORKDIR /data
VOLUME /data
ENV MILSERVED_LISTEN=0.0.0.0:50051 MILSERVED_HTTP=0.0.0.0:8080 MILSERVED_HEALTH_LISTEN=127.0.0.1:50052
EXPOSE 50051 8080
# The health port has no TLS, so the check must not see a client's MILSERVE_* variables.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["env", "-i", "/usr/local/bin/milserve", "--server", "127.0.0.1:50052", "health"]
ENTRYPOINT ["milserved"]
