# The services of worker.yml, which is the file to start. Paths here start at the checkout's top folder.
services:
  prepare:
    extends: {file: docker-compose.yml, service: prepare}

  worker:
    extends: {file: docker-compose.yml, service: worker}
    environment:
      WAKELINE_INVITATION:
    depends_on: !override
      prepare: {condition: service_completed_successfully}

volumes:
  state:
