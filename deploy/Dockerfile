# From the root of a clone:
#   docker build -f deploy/Dockerfile --build-context project=../my-project -t hitl-desk .
# Without --build-context, the image serves the bundled examples.

FROM python:3.11-slim AS base

FROM base AS empty
RUN mkdir /empty

# --build-context replaces this stage with your project: the folder that holds langgraph.json.
FROM scratch AS project
COPY --from=empty /empty /

FROM base AS build
ENV PATH=/opt/hitl/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt
RUN python -m venv /opt/hitl
COPY . /src
RUN pip install /src
COPY --from=project / /project
WORKDIR /project
RUN python /src/deploy/install_project.py \
    && pip check \
    && rm -rf .env .hitl .venv .git

FROM base
ENV PATH=/opt/hitl/bin:$PATH PYTHONUNBUFFERED=1 HITL_DATA_DIR=/data
RUN useradd --uid 10001 --create-home hitl && install -d -o hitl -m 700 /data
COPY --from=build /opt/hitl /opt/hitl
COPY --from=build /project /project
WORKDIR /project
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "from http.client import HTTPConnection as C; c = C('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["hitl"]
CMD ["serve", "--host", "0.0.0.0"]
