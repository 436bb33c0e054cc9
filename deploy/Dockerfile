# From the project's root: docker build --file deploy/Dockerfile --tag viewkeeper .
FROM debian:13-slim AS build
WORKDIR /viewkeeper
COPY deploy/install-packages deploy/packages.txt deploy/
RUN deploy/install-packages build
COPY . .
RUN deploy/build -DVIEWKEEPER_TESTS=OFF && cpack --config build/CPackConfig.cmake -B build

FROM debian:13-slim
COPY --from=build /viewkeeper/build/viewkeeper_*.deb /tmp/
# The user has a fixed number, for volumes and for Kubernetes. curl and psql are for health checks and set-up.
RUN groupadd --gid 10001 viewkeeper && \
    useradd --uid 10001 --gid 10001 --home-dir /var/lib/viewkeeper --shell /usr/sbin/nologin viewkeeper && \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      /tmp/viewkeeper_*.deb curl postgresql-client tzdata-legacy && \
    rm -rf /var/lib/apt/lists/* /tmp/viewkeeper_*.deb
USER 10001:10001
WORKDIR /var/lib/viewkeeper
EXPOSE 8080 5433
ENTRYPOINT ["viewkeeper"]
CMD ["--help"]
