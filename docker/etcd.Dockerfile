# Debian's etcd, for compose.cluster.yaml. Any etcd from 3.4 will do.
FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends etcd-server && rm -r /var/lib/apt/lists
