FROM python:3.15-slim

RUN useradd --create-home --uid 1000 roughmine && install --directory --owner roughmine /data
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source[postgresql,stats]"

USER roughmine
WORKDIR /data
ENV ROUGHMINE_DB=/data/roughmine.duckdb NUMBA_CACHE_DIR=/home/roughmine/.cache/numba
# Compile the kernels into the image, so that a new worker starts at once.
RUN cd "$(mktemp --directory)" && roughmine demo --db demo.duckdb >/dev/null && rm -r "$PWD"

EXPOSE 8765
CMD ["roughmine", "serve", "--host", "0.0.0.0"]
