# Debian's etcd, for compose.cluster.yaml. Any etcd from 3.4 will do.
ARG RUN_IMAGE=debian:bookworm-slim
FROM ${RUN_IMAGE}
RUN apt-get update && apt-get install -y --no-install-recommends etcd-server && rm -r /var/lib/apt/lists
