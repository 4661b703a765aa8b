# Build it from the repository's root: docker build -f deploy/Dockerfile -t parley .
# Temporal's native module needs glibc, so an Alpine image will not do.

FROM node:22-bookworm-slim AS package
WORKDIR /source
COPY . .
RUN npm ci --no-audit --no-fund && mv "$(npm pack --silent)" parley.tgz

FROM node:22-bookworm-slim
# Temporal's native module checks TLS against the system's certificates, which this base image lacks.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
ENV NODE_ENV=production
WORKDIR /app
COPY --from=package /source/parley.tgz .
RUN npm init --yes && npm install --no-audit --no-fund ./parley.tgz && npm cache clean --force
COPY deploy/parley.config.mjs .
USER node
EXPOSE 7470 7471
# With no shell or npm in between, SIGTERM reaches Parley, which then drains.
ENTRYPOINT ["node_modules/.bin/parley"]
CMD ["api", "--host", "0.0.0.0"]
