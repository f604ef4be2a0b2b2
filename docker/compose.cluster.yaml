# etcd and three simulated machines: docker compose -f docker/compose.cluster.yaml up -d
# To try things on. Anonymous callers are admins, so only loopback is published.

x-machine: &machine
  image: ${LESSOR_IMAGE:-lessor}
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    LESSOR_SIMULATE: demo
    LESSOR_ANONYMOUS: admin
    LESSOR_ETCD: http://etcd:2379
  read_only: true
  tmpfs: /run/lessor
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

services:
  etcd:
    image: ${ETCD_IMAGE:-lessor-etcd}
    build:
      context: .
      dockerfile: etcd.Dockerfile
    command: >-
      etcd --data-dir /data --auto-compaction-retention 1h
      --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://etcd:2379
    volumes: [etcd:/data]

  gpu-1:
    <<: *machine
    command: serve --name gpu-1 --advertise http://gpu-1:7460 --label rack=r1
    volumes: [gpu-1:/var/lib/lessor]
    ports:
      - ${LESSOR_PUBLISH:-127.0.0.1:7460}:7460

  gpu-2:
    <<: *machine
    command: serve --name gpu-2 --advertise http://gpu-2:7460 --label rack=r1
    volumes: [gpu-2:/var/lib/lessor]

  gpu-3:
    <<: *machine
    command: serve --name gpu-3 --advertise http://gpu-3:7460 --label rack=r2
    volumes: [gpu-3:/var/lib/lessor]

volumes:
  etcd:
  gpu-1:
  gpu-2:
  gpu-3:
