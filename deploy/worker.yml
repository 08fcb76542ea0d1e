# A worker for another machine's Wakeline. `wakeline worker invite` there prints the word:
#   WAKELINE_INVITATION=WORD docker compose -f deploy/worker.yml up -d
# The home remembers it, so later starts need none.
name: wakeline-worker

services:
  prepare:
    extends: {file: ../docker-compose.yml, service: prepare}

  worker:
    extends: {file: ../docker-compose.yml, service: worker}
    environment:
      WAKELINE_INVITATION:
    depends_on: !override
      prepare: {condition: service_completed_successfully}

volumes:
  state:
