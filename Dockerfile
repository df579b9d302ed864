FROM rust:1.100-bookworm AS build
WORKDIR /build
COPY Cargo.toml Cargo.lock build.rs README.md ./
COPY migrations migrations
COPY src src
RUN cargo build --release --locked --bin handoffd

FROM debian:bookworm-slim
# The certificates verify a database or a delivery target that uses TLS.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data handoffd \
    && install -d -o handoffd -g handoffd -m 0700 /data
COPY --from=build /build/target/release/handoffd /usr/local/bin/handoffd
USER 10001:10001
ENV HANDOFFD_LISTEN=0.0.0.0:8080 \
    HANDOFFD_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["handoffd", "health"]
ENTRYPOINT ["handoffd"]
