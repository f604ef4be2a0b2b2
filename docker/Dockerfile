# From the root of the checkout: docker build -f docker/Dockerfile -t lessor .

ARG BUILD_IMAGE=rust:1.95-slim-bookworm
ARG RUN_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
ARG PROFILE=release
COPY . /src
RUN cargo install --locked --path /src --profile "$PROFILE" --root /out && rm -r /src/target

FROM ${RUN_IMAGE}
# The socket's folder is open to all, so that the container can run as any --user.
# Readers are let in by the config, since a variable would outrank a config that is mounted over it.
RUN useradd --uid 7460 --no-create-home --home-dir /var/lib/lessor lessor \
    && install -d -o lessor -g lessor -m 700 /var/lib/lessor \
    && install -d -m 1777 /run/lessor \
    && install -d /etc/lessor \
    && echo 'anonymous = "reader"' > /etc/lessor/lessor.toml
COPY --from=build /out/bin/lessor /usr/local/bin/lessor

# The NVIDIA container runtime mounts the host's driver: `compute` is CUDA, and `utility` is NVML.
ENV NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LESSOR_CONFIG=/etc/lessor/lessor.toml \
    LESSOR_LISTEN=0.0.0.0:7460 \
    LESSOR_SOCKET=/run/lessor/lessor.sock \
    LESSOR_STATE_DIR=/var/lib/lessor \
    LESSOR_TOKEN_HINT="docker exec {host} lessor token create NAME"

USER 7460:7460
VOLUME /var/lib/lessor
EXPOSE 7460
# Over the socket, which needs neither a token nor a certificate.
HEALTHCHECK --interval=15s --timeout=15s --start-period=90s CMD ["lessor", "devices"]
ENTRYPOINT ["lessor"]
CMD ["serve"]
