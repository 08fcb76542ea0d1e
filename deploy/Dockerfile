# The image of the compose stack, which holds every service and Redis. Jobs run in another: worker/sandbox/Dockerfile.
ARG BASE_IMAGE=debian:stable-slim

FROM ${BASE_IMAGE}

# The libraries come before the code, so that a change to the code installs none of them again.
COPY pyproject.toml constraints.txt deploy/image/install-libraries /opt/wakeline/
RUN /opt/wakeline/install-libraries

COPY . /opt/wakeline/source
RUN /opt/wakeline/source/deploy/image/install-wakeline

ENTRYPOINT ["/usr/local/bin/wakeline", "--as-service"]
