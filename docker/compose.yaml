# On a GPU node: LESSOR_NAME=$(hostname) docker compose -f docker/compose.yaml up -d
services:
  lessor:
    image: ${LESSOR_IMAGE:-lessor}
    build:
      context: ..
      dockerfile: docker/Dockerfile
    restart: unless-stopped
    ports:
      - ${LESSOR_PUBLISH:-7460}:7460
    environment:
      - LESSOR_NAME
    volumes:
      - state:/var/lib/lessor
    # To see whose processes are on the GPUs.
    pid: host
    read_only: true
    tmpfs: /run/lessor
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu, compute, utility]

volumes:
  state:
