# The default image: what a case runs in unless it names an image or brings a Dockerfile.
# scar builds it on first use, and again when this file changes. Classic builder only: no heredocs, no RUN --mount.

# Where no registry can be reached, scar passes a base that it made from Debian's packages.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# libnss-myhostname: `localhost` must resolve although the sandbox's /etc/hosts is empty.
# EXTERNALLY-MANAGED goes, so that a case's Dockerfile can say `RUN pip install`.
# compileall: the root is read-only, so what is not compiled now is compiled again at every start.
# usermod: verifiers run as uid 65534 with this HOME, and `~` must mean the same however it is looked up.
RUN apt-get update --error-on=any \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bash ca-certificates git libnss-myhostname netbase patch procps python-is-python3 \
        python3 python3-pip python3-pytest python3-venv tar tzdata util-linux \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* /usr/lib/python3*/EXTERNALLY-MANAGED \
    && python3 -m compileall -q /usr/lib/python3.* \
    && install -d -o 65534 -g 65534 /home/scar \
    && usermod --home /home/scar --shell /bin/bash nobody
