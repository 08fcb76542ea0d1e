# A worker for another machine's Wakeline. `wakeline worker invite` there prints the word:
#   WAKELINE_INVITATION=WORD docker compose -f deploy/worker.yml up -d
# The home remembers it, so later starts need none.
name: wakeline-worker

# Compose looks for a .env beside the file that it is given. This makes it read the one beside docker-compose.yml.
include:
  - path: worker-services.yml
    project_directory: ..
