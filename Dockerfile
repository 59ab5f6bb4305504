FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# The pins come first, so that a change to the code does not install them again.
COPY requirements.txt .
RUN python -m venv --without-pip /opt/cdlcca \
    && pip --python /opt/cdlcca install --requirement requirements.txt
COPY . .
RUN pip --python /opt/cdlcca install --no-deps .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data cdlcca \
    && install --directory --owner cdlcca --group cdlcca --mode 700 /data
COPY --from=build /opt/cdlcca /opt/cdlcca
# Kernels are compiled for the processor that runs them, so their cache is in the volume and not the image.
ENV PATH=/opt/cdlcca/bin:$PATH CDLCCA_HOME=/data NUMBA_CACHE_DIR=/data/kernels
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["cdlcca"]
CMD ["serve", "--host", "0.0.0.0"]
