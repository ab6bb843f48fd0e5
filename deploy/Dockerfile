# The context is the folder that holds the package:
#
#     deploy/deb/build && docker build -f deploy/Dockerfile -t wavesmith target/deb

# Debian, of the release that the package was built on.
ARG BASE_IMAGE=debian:bookworm-slim
# Any image with micromamba on its PATH. Only what it downloads is kept.
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

FROM ${MICROMAMBA_IMAGE} AS conda
USER root
# The device libraries are bitcode, and need none of what their package depends on.
RUN micromamba create -y -q -p /tmp/llvm23 --override-channels -c conda-forge libllvm23 \
    && micromamba create -y -q -p /tmp/rocm --override-channels -c conda-forge --no-deps \
        rocm-device-libs=6.4.3 \
    && mkdir -p /out/wavesmith/llvm23/lib /out/rocm \
    && cp -a /tmp/llvm23/lib/*.so* /out/wavesmith/llvm23/lib \
    && cp -a /tmp/rocm/lib/amdgcn /out/rocm \
    && rm -rf /tmp/llvm23 /tmp/rocm \
    && micromamba clean -y -q --force-pkgs-dirs

FROM ${BASE_IMAGE}
# LLVM has a layer of its own, which a new build of Wavesmith leaves as it is. The user is made
# before the package would make it, so that its id is known.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libllvm22 tini \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
    && useradd --uid 10001 --user-group --home-dir /nonexistent --shell /usr/sbin/nologin wavesmith \
    && install -d -o wavesmith -g wavesmith -m 700 /var/cache/wavesmith
COPY --from=conda /out /opt
COPY wavesmith_*.deb /tmp/
# A container has one user and may be read-only, so it gets its own loopback in place of the socket.
RUN apt-get install -y --no-install-recommends /tmp/wavesmith_*.deb && rm /tmp/wavesmith_*.deb \
    && printf '%s\n' 'listen = ["127.0.0.1:50942"]' 'cache-dir = "/var/cache/wavesmith"' \
        >/etc/wavesmith/wavesmith.toml

ENV WAVESMITH_DEVICE_LIBS=/opt/rocm
USER 10001:10001
VOLUME /var/cache/wavesmith
EXPOSE 50942 9464
# A killed worker can leave children, which fall to the first process to reap.
ENTRYPOINT ["tini", "--", "wavesmithd"]
CMD ["--config", "/etc/wavesmith/wavesmith.toml"]
