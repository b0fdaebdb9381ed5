# Built from the project's root: docker build -f deploy/docker/Dockerfile .
FROM python:3.11-slim AS build
COPY pyproject.toml README.md /source/
COPY cellwatch /source/cellwatch
RUN python -m venv /opt/cellwatch && /opt/cellwatch/bin/pip install --no-cache-dir "/source[postgresql,mysql]"

FROM python:3.11-slim
COPY --from=build /opt/cellwatch /opt/cellwatch
RUN useradd --system cellwatch && install -d -o cellwatch -m 700 /var/lib/cellwatch
USER cellwatch
WORKDIR /var/lib/cellwatch
VOLUME /var/lib/cellwatch
ENV PATH=/opt/cellwatch/bin:$PATH
EXPOSE 8000
ENTRYPOINT ["cellwatch"]
CMD ["run", "--host", "0.0.0.0"]
