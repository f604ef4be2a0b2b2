# With no GPU: docker compose -f docker/compose.simulated.yaml up -d
services:
  simulated:
    image: ${LESSOR_IMAGE:-lessor}
    build:
      context: ..
      dockerfile: docker/Dockerfile
    ports:
      - ${LESSOR_PUBLISH:-127.0.0.1:7460}:7460
    environment:
      LESSOR_SIMULATE: demo
      LESSOR_NAME: demo
    volumes:
      - simulated:/var/lib/lessor
    read_only: true
    tmpfs: /run/lessor
    cap_drop: [ALL]
    security_opt: [no-new-privileges]

volumes:
  simulated:
